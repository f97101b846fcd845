-- The failures and removals known by the as-of time, each with the last flight that started before it.
-- One that was filed twice counts once, even if only one filing gives the serial.
WITH known AS (
    SELECT DISTINCT
        is_failure, aircraft_id, system, position, time, serial, reason,
        min(greatest(time, recorded_at)) OVER filings AS known_at
    FROM (
        SELECT *, true AS is_failure FROM input_failures
        UNION ALL BY NAME
        SELECT *, false AS is_failure FROM input_removals
    )
    WHERE greatest(time, recorded_at) <= getvariable('as_of')
        AND aircraft_id IN (SELECT aircraft_id FROM aircraft)
    WINDOW filings AS (PARTITION BY is_failure, aircraft_id, system, position, time)
    QUALIFY serial IS NOT NULL OR count(serial) OVER filings = 0
),
-- Of flights that start together, all but the last have no length.
starts AS (
    SELECT * FROM flights QUALIFY sequence = max(sequence) OVER (PARTITION BY aircraft_id, start)
)
SELECT known.*, starts.flight_id, coalesce(starts.sequence, 0) AS sequence
FROM known
ASOF LEFT JOIN starts ON known.aircraft_id = starts.aircraft_id AND known.time > starts.start
-- What happened during a flight that had not ended by the as-of time waits for that flight.
WHERE NOT EXISTS (
    SELECT 1
    FROM input_flights AS airborne
    WHERE airborne.aircraft_id = known.aircraft_id
        AND airborne.start < known.time
        AND airborne."end" > getvariable('as_of')
)
