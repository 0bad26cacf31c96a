"""`passdown demo`: a story of several sessions, played for real."""
