"""Several workers and a person in charge: the hub, leases, the inbox and signatures."""
