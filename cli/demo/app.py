"""The small app that the demo's agents build: a lending library."""

FEATURES = [
    ("A member can borrow a book", "Borrow on day 0", "See it due on day 21", "borrow"),
    ("A member can renew a loan", "Renew on day 10", "See it due on day 31", "renew"),
    ("An overdue loan shows a fee", "Ask on day 25", "See a fee of 2.00", None),
    ("A member can return a book", "Return the book", "See no loans", "give_back"),
]

CHECKS = '''\
"""Usage: python3 check.py NAME"""
import sys

import library

loans = {"atlas": 21}
got, wanted = {
    "base": lambda: (library.LOAN_DAYS, 21),
    "borrow": lambda: (library.borrow({}, "atlas", 0), {"atlas": 21}),
    "renew": lambda: (library.renew(loans, "atlas", 10), {"atlas": 31}),
    "fee": lambda: (library.fee(loans, "atlas", 25), 2.0),
    "give_back": lambda: (library.give_back(loans, "atlas"), {}),
}[sys.argv[1]]()
sys.exit(f"got {got}, wanted {wanted}" if got != wanted else print("ok"))
'''

START = "LOAN_DAYS = 21\n"
BORROW = "\n\ndef borrow(loans, book, today):\n    return loans | {book: today + LOAN_DAYS}\n"
RENEW_WRONG = "\n\ndef renew(loans, book, today):\n    return loans | {book: loans[book] + 21}\n"
RENEW_MEND = ("loans[book] + 21", "today + LOAN_DAYS")
FEE_WRONG = "\n\ndef fee(loans, book, today):\n    return 0.0\n"
GIVE_BACK = (
    "\n\ndef give_back(loans, book):\n    return {b: d for b, d in loans.items() if b != book}\n"
)


def feature_list() -> list[dict[str, object]]:
    return [
        {"id": f"F0{number}", "description": description, "steps": [action, result]}
        | ({"verify": f"python3 check.py {check}"} if check else {})
        | {"passes": False}
        for number, (description, action, result, check) in enumerate(FEATURES, 1)
    ]
