-- The flight that each reading belongs to: start <= time < end. Readings on the ground have none.
-- Only keys go through this join; the sensors' values follow by row number.
SELECT reading_keys.row, flown.flight_id
FROM reading_keys
ASOF JOIN (SELECT * FROM flights WHERE start < "end") AS flown
    ON reading_keys.aircraft_id = flown.aircraft_id AND reading_keys.time >= flown.start
WHERE reading_keys.time < flown."end"
ORDER BY reading_keys.aircraft_id, reading_keys.time, reading_keys.row
