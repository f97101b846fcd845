-- The stretches of readings, as far as they were known by the as-of time. Times are in microseconds.
WITH known AS (
    -- What was read during a flight that had not ended by the as-of time waits for that flight.
    SELECT
        aircraft_id,
        least(
            epoch_us(getvariable('as_of')),
            min(epoch_us(start) - 1) FILTER (WHERE input_flights."end" > getvariable('as_of'))
        ) AS until
    FROM aircraft LEFT JOIN input_flights USING (aircraft_id)
    GROUP BY ALL
)
SELECT
    stretches.* EXCLUDE (first, last, flight_id),
    stretches.flight_id AS stored_flight,
    epoch_us(last) AS stored_last,
    epoch_us(first) AS first,
    least(epoch_us(last), until) AS last
FROM stretches JOIN known USING (aircraft_id)
WHERE epoch_us(first) <= until
