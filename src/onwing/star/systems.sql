SELECT DISTINCT system, position FROM events ORDER BY ALL
