-- The stretches of time in which each aircraft's recorder ran, in flight or not, as known by the as-of time.
-- A stretch goes on over any pause up to `longest_pause` seconds. `readings` counts distinct times.
WITH known AS (
    -- What was read during a flight that had not ended by the as-of time waits for that flight.
    SELECT aircraft_id, min(start) FILTER (WHERE input_flights."end" > getvariable('as_of')) AS airborne
    FROM aircraft LEFT JOIN input_flights USING (aircraft_id)
    GROUP BY ALL
),
minutes AS (
    SELECT aircraft_id, epoch(min(time)) AS first, epoch(max(time)) AS last, count(DISTINCT time) AS readings
    FROM input_readings JOIN known USING (aircraft_id)
    WHERE time <= getvariable('as_of') AND time < coalesce(airborne, 'infinity')
    GROUP BY aircraft_id, epoch_us(time) // 60000000
),
pauses AS (
    SELECT *, first - lag(last, 1, first) OVER (PARTITION BY aircraft_id ORDER BY first) AS pause
    FROM minutes
),
stretches AS (
    SELECT
        *,
        sum((pause > getvariable('longest_pause'))::INTEGER)
            OVER (PARTITION BY aircraft_id ORDER BY first) AS stretch
    FROM pauses
)
SELECT aircraft_id, min(first) AS first, max(last) AS last, sum(readings)::BIGINT AS readings
FROM stretches
GROUP BY aircraft_id, stretch
ORDER BY aircraft_id, first
