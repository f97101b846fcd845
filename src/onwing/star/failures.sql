SELECT aircraft_id, system, position, time, flight_id, sequence, serial, repair_sequence
FROM repairs
ORDER BY ALL
