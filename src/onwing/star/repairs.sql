-- Each failure with its repair: the part's next removal, if that comes within the repair window.
SELECT
    failure.*,
    epoch_us(removal.time) - epoch_us(failure.time) <= getvariable('repair_window') AS in_window,
    CASE WHEN in_window THEN removal.sequence ELSE failure.sequence END AS repair_sequence
FROM (SELECT * FROM events WHERE is_failure) AS failure
ASOF LEFT JOIN (SELECT * FROM events WHERE NOT is_failure) AS removal
    ON failure.aircraft_id = removal.aircraft_id
    AND failure.system = removal.system
    AND failure.position = removal.position
    AND failure.time <= removal.time
