"""The statements that are not plain queries: DDL, writes, COPY and EXPLAIN."""
