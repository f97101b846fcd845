SELECT aircraft_id, system, position, time, known_at, flight_id, sequence, serial, repair_sequence
FROM repairs
ORDER BY ALL
