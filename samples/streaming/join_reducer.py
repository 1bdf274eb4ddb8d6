#!/usr/bin/env python3
"""Puts the customer's name on each order, and counts the orders that have none."""
import sys

known, name = None, None
for line in sys.stdin:
    customer, tag, detail = line.rstrip("\n").split("\t")
    if tag == "0":
        known, name = customer, detail
    elif customer == known:
        print(f"{name}\t{detail}")
    else:
        print("reporter:counter:join,orphans,1", file=sys.stderr)
