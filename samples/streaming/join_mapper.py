#!/usr/bin/env python3
"""Keys each row by customer, with a tag that sorts the customer before the orders."""
import csv
import os
import sys

tag = 0 if os.environ["mapreduce_map_input_file"].endswith("customers.csv") else 1
for customer, detail in csv.reader(sys.stdin):
    print(f"{customer}\t{tag}\t{detail}")
