"""Serve an Arrow table and a Python function to any PostgreSQL client."""

import psycopg
import pyarrow as pa

from howdah.server import start

trips = pa.table({"city": ["Oslo", "Lima", "Oslo"], "miles": [3.0, 10.0, 7.0]})

with start() as server:
    server.register_table("trips", trips)

    @server.register_function
    def kilometres(miles: float) -> float:
        return round(miles * 1.609344, 1)

    with psycopg.connect(server.dsn) as connection:
        query = "select city, kilometres(max(miles)) from trips group by city order by city"
        for city, longest in connection.execute(query):
            print(city, longest)
