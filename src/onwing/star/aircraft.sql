-- The aircraft that are listed, or had flown by the as-of time.
SELECT * EXCLUDE (listed)
FROM input_aircraft
WHERE listed OR aircraft_id IN (SELECT aircraft_id FROM flights)
ORDER BY aircraft_id
