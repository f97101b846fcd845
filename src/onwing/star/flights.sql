-- The flights that had ended by the as-of time, with the usage clock.
-- Hours are summed as whole microseconds, so that the clock never drifts.
SELECT
    aircraft_id,
    flight_id,
    start,
    "end",
    CASE getvariable('usage_unit')
        WHEN 'cycles' THEN (row_number() OVER flown)::DOUBLE
        ELSE (sum(epoch_us("end") - epoch_us(start)) OVER flown)::DOUBLE / 3600e6
    END AS usage,
    row_number() OVER flown AS sequence,
    start::DATE AS date
FROM input_flights
WHERE "end" <= getvariable('as_of')
WINDOW flown AS (PARTITION BY aircraft_id ORDER BY start, "end", flight_id ROWS UNBOUNDED PRECEDING)
ORDER BY aircraft_id, sequence
