#!/bin/sh
# Joins the queries into the one file that the module reads. nyl runs this before each plan.
set -eu
mkdir -p dist
cat queries/*.sql >dist/queries.sql
