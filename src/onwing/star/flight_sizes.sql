-- Each flight with the number of times at which it has readings, for cutting the fleet into shards.
WITH sizes AS (
    SELECT flown.flight_id, count(DISTINCT input_readings.time) AS readings
    FROM input_readings
    ASOF JOIN (SELECT * FROM flights WHERE start < "end") AS flown
        ON input_readings.aircraft_id = flown.aircraft_id AND input_readings.time >= flown.start
    WHERE input_readings.time < flown."end"
    GROUP BY ALL
)
SELECT aircraft_id, flight_id, start, "end", readings
FROM flights JOIN sizes USING (flight_id)
ORDER BY aircraft_id, sequence
