"""Model-labelled lines: those that hold a secret, and innocent ones that look as if they might.

Tokens are put together here, so that secret scanners do not take this file for a leak.
"""

from random import Random
from string import ascii_letters, ascii_uppercase, digits

_random = Random(17)


def generated(length, letters=ascii_letters + digits):
    return "".join(_random.choices(letters, k=length))


def hexadecimal(length):
    return generated(length, "0123456789abcdef")


_TOKENS = [
    *(
        prefix + generated(36)
        for prefix in ["ghp_", "gho_", "ghs_", "npm_", "hf_", "pnu_", "dckr_pat_", "r8_"]
    ),
    *(
        prefix + generated(24)
        for prefix in ["glpat-", "glrt-", "sk_live_", "rk_live_", "sk_test_", "LTAI"]
    ),
    *(
        prefix + generated(48)
        for prefix in ["sk-", "sk-proj-", "sk-ant-api03-", "gsk_", "xai-", "pplx-"]
    ),
    *(
        prefix + generated(40)
        for prefix in ["whsec_", "lin_api_", "ntn_", "hvs.", "dp.st.", "ya29.", "AIza"]
    ),
    *(
        prefix + hexadecimal(40)
        for prefix in ["shpat_", "dop_v1_", "dapi", "sbp_", "pul-", "key-", "squ_"]
    ),
    *(
        prefix + generated(32)
        for prefix in ["GOCSPX-", "re_", "glsa_", "tskey-auth-", "sq0atp-", "ATATT3"]
    ),
    "AKIA" + generated(16, ascii_uppercase + digits),
    "SK" + hexadecimal(32),
    hexadecimal(32) + "-us14",
    f"SG.{generated(22)}.{generated(43)}",
    f"xoxb-{generated(12, digits)}-{generated(12, digits)}-{generated(24)}",
    f"{generated(10, digits)}:AA{generated(33)}",
    f"M{generated(25)}.{generated(6)}.{generated(38)}",
    f"eyJ{generated(30)}.eyJ{generated(60)}.{generated(43)}",
    f"abc8Q~{generated(34)}",
    "AGE-SECRET-KEY-1" + generated(58, ascii_uppercase + digits),
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n{generated(70)}\n-----END OPENSSH PRIVATE KEY-----",
]

_AROUND_A_PASSWORD = """\
MYSQL_PWD={} mysqldump shop
DB_PASS={}
PGPASSWORD={} psql -h db
export SMTP_PASSWORD="{}"
STRIPE_KEY={}
SECRET_KEY_BASE={}
REDIS_AUTH={}
JWT_SECRET = '{}'
Server=db;Uid=sa;Pwd={};Encrypt=true
Data Source=db;User ID=sa;Password={};
jdbc:postgresql://db/shop?user=app&password={}&ssl=true
mysql -u root -p{} shop
mysql --password={} shop
sshpass -p {} ssh deploy@host
docker login -u ci -p {} registry.example.com
redis-cli -h cache -a {} ping
mongosh -u app -p '{}' shop
sqlcmd -S db -U sa -P {}
curl -u admin:{} https://example.com
deploy --client-secret {}
mongodb+srv://app:{}@cluster0.example.net/shop
amqp://app:{}@queue:5672
https://oauth2:{}@git.example.com/shop.git
https://example.com/hook?access_token={}&x=1
Cookie: session={}
Set-Cookie: sid={}; Path=/; HttpOnly
curl --cookie "sid={}" example.com
X-Api-Key: {}
PRIVATE-TOKEN: {}
Authorization: Basic {}
Authorization: {}
  password: {}
  - POSTGRES_PASSWORD={}
spring.datasource.password={}
{{"clientSecret": "{}", "id": 4}}
{{'db_pass': '{}'}}
"{{\\"password\\": \\"{}\\"}}"
:password => "{}",
apiKey := "{}"
os.environ["API_TOKEN"] = "{}"
$env:API_KEY = "{}"
<password>{}</password>
<add key="ClearTextPassword" value="{}" />
//registry.example.com/:_authToken={}
define('DB_PASSWORD', '{}');
openssl enc -pass pass:{} -d
keytool -list -storepass {}
jdbc:oracle:thin:scott/{}@db:1521/shop
db.local:5432:shop:app:{}
WIFI_PSK={}
machine example.com login ci password {}
CREATE USER app IDENTIFIED BY '{}';
ALTER ROLE app WITH PASSWORD '{}';
the admin password is {}.
**Password**: `{}`
printf '\\033[1mAPI_KEY\\033[0m={}\\n'
"""

_AROUND_A_KEY = """\
aws_secret_access_key = {}
aws configure set aws_secret_access_key {}
AccountName=shop;AccountKey={};EndpointSuffix=core.windows.net
https://shop.blob.example.net/a?sv=2024&sig={}&se=1
https://maps.example.com/api?key={}&q=x
https://hooks.slack.com/services/{}
https://discord.com/api/webhooks/{}
{{"auth": "{}"}}
client-key-data: {}
mailgun_key: {}
sent with Bearer {}
Enter token: {}
"""

# A template, and the secret that goes into it.
SECRETS = [
    *(("got {} back", token) for token in _TOKENS),
    *((line, "plumtree99") for line in _AROUND_A_PASSWORD.splitlines()),
    *((line, generated(40)) for line in _AROUND_A_KEY.splitlines()),
    ("API_KEY={} pytest", "hunter"),
    ("export DB_PASSWORD='{}'", "two words"),
    ("password: {}", "quincejam"),
    ("deploy --api-token {}", "hunter"),
    ('{{"password": "{}"}}', "hunter2hunter"),
    ("curl -H 'Authorization: Bearer {}' x", "abcdef123"),
    ("key {}", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("token is {}", "ghp_" + "a1B2c3D4" * 5),
    ("postgresql://app:{}@db/app", "hunter2"),
    ("API_TOKEN={} make", generated(500)),
    ("redis://:{}@db", "p@ss"),
]

INNOCENT = """\
Enter password: Example123!
Enter password: Tr0ub4dor&3
Type password: hunter2x and press Enter
Log in with email: ada@example.com, password: Password123!
Register with password: SecurePass1!
Fill in password="Summer2024!" and submit
Open /reset?token=TOKEN
Open /reset?token=RESET_TOKEN
GET /verify?token=abc123 gives 400
GET /verify?token=invalid gives 400
GET /verify?token=expired gives 410
Visit /invite?token={token}
Visit /invite?token=<token>
Call /api?api_key=YOUR_API_KEY
Set API_KEY=your-key-here in .env
Set OPENAI_API_KEY=sk-... in .env
Set GITHUB_TOKEN=xxxxxxxx
Set JWT_SECRET=changeme
API_KEY=$API_KEY pytest
API_KEY=${API_KEY:-none} pytest
TOKEN=$(cat token.txt) make
token: ${{ secrets.GITHUB_TOKEN }}
password: {{ vault_password }}
PASSWORD=%PASSWORD%
password=********
Password: required
Password: must have 8 characters
password: argon2id hashes now
password: 8-character minimum
Token: 15-minute expiry
token: HS256-signed
secret: sha256-hmac of the body
the token: expired, so the password reset fails
the token is invalid after logout
the password is hashed with bcrypt
the key is user_id
fix: handle token=None in refresh
fix(auth): refresh the token before it expires
feat: add --token flag to login
feat: add --password option
Add --api-key to the CLI
Pass --token and --secret through
Rename secret_key to signing_key
auth: OAuth2-based login
auth=basic is the default
it adds an Authorization: Bearer header
Authorization: Bearer <token>
Authorization: Bearer $TOKEN
Authorization: required for admins
Uses bearer authentication-with-refresh everywhere
Cookie: theme=dark
Set-Cookie: lang=en; Path=/
cookie banner=hidden after consent
connect(password=password)
connect(user=user, password=db_password)
client = Client(api_key=settings.API_KEY)
token = get_token()
token=get_token(user)
token = request.headers.get("X-Token")
password = os.environ["DB_PASSWORD"]
const apiKey = process.env.API_KEY;
const token = await login(user1);
password: string;
password: z.string().min(8),
token: Optional[str] = None
assert token == expected
if (password === confirm1) return
"password": "Password"
"password": "Your password is too short"
<input type="password" value="">
<li key={item1.id}>
sorted(rows, key=lambda row: row.id)
key=user123
key: feature-123
cache_key=users:42:profile
CACHE_KEY=build-v2-linux
PRIMARY_KEY=order_id2
idempotency_key=order-2024-0001
public_key: ssh-ed25519
llm --max-tokens 200
max_token=4096
tokens: 123456789
eos_token=</s>
next_page_token=page2of10
PWD=/home/ada/shop
OLDPWD=/home/ada
SSH_AUTH_SOCK=/tmp/ssh-Xk29dLq1/agent.412
PRIVATE_KEY=./keys/id_rsa2
GOOGLE_APPLICATION_CREDENTIALS=/etc/shop/key2.json
PASSWORD_FILE=/run/secrets/db1
TOKEN_URL=https://example.com/oauth2/token
credentials: "include"
pass=12 fail=0 skip=1
--- PASS: TestLogin2FA (0.01s)
PASS: test_reset_v2
PASS src/auth2/token.test.ts
bypass=enabled1
tests/test_token.py::test_refresh_v2 PASSED
tests/test_password.py:42: AssertionError
pytest tests/test_password.py -k token
https://example.com:8080/a@b
postgres://user:password@localhost/shop
postgres://postgres:postgres@localhost:5432/test
postgres://app:${DB_PASS}@db/shop
git@example.com:team/shop.git
mysql -u root -p shop
mysql -h db -P3306 shop
docker run -p 3306:3306 mysql
docker run mongo -p 27017:27017
mkdir -p build/keys
curl -u user:pass example.com
task-list-with-a-very-long-name-indeed
sk-learn-compatible-estimator-wrapper
npm_config_registry_fallback_option
hf_hub_download_with_retry_and_backoff
re_compile_pattern_with_flags_v2
key-value-store-integration-tests
API-GATEWAY-CONFIGURATION-GUIDE
secret_rotation_schedule_2024_plan
commit 3f2a9c1d3f2a9c1d3f2a9c1d3f2a9c1d3f2a9c1d
id 123e4567-e89b-12d3-a456-426614174000
integrity sha512-9sK2mQ7vXb4LpZ1aRt8YwE3nHc6JdF0gUo5iBxNq
Parse files that begin with -----BEGIN RSA PRIVATE KEY----- and refuse them
-----BEGIN PUBLIC KEY-----
Tested in Asia and ASIAPACIFIC regions
""".splitlines()
