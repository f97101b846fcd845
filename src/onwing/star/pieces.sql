-- The part of each stretch of readings that falls in each spell. So a reading belongs to the flight
-- with start <= time < end. `share` is the part's share of the stretch's time.
-- `as_stored` says that it is the whole stretch, whose rows already are as `readings` would have them.
WITH reach AS (
    SELECT heard.*, unnest(generate_series(opening.spell, closing.spell)) AS spell
    FROM heard
    ASOF JOIN spells AS opening ON heard.aircraft_id = opening.aircraft_id AND heard.first >= opening.first
    ASOF JOIN spells AS closing ON heard.aircraft_id = closing.aircraft_id AND heard.last >= closing.first
)
SELECT
    spell, spells.aircraft_id, flight_id, home, "offset", rows, width, content,
    CASE WHEN flight_id IS NOT NULL THEN spells.first END AS start,
    greatest(reach.first, spells.first) AS piece_first,
    least(reach.last, spells.last) AS piece_last,
    (piece_last - piece_first + 1) / (reach.last - reach.first + 1) AS share,
    coalesce(
        piece_first = reach.first AND piece_last = stored_last AND times = rows
        AND written = spells.aircraft_id AND stored_flight = flight_id,
        false
    ) AS as_stored
FROM reach JOIN spells USING (spell)
ORDER BY spell, home, "offset"
