-- Only the moments, the plain way: an ASOF join, then one GROUP BY for each resolution.
SET TimeZone = 'UTC';
SET preserve_insertion_order = false;

CREATE TABLE readings AS
SELECT flight_id, (epoch_us(time) - epoch_us(start)) // 60000000 AS minute, COLUMNS('^s\d+$')
FROM 'readings/*.parquet' AS raw
ASOF JOIN 'flights.parquet' AS flights ON raw.aircraft_id = flights.aircraft_id AND time >= start
WHERE time < "end";

CREATE MACRO moments(minutes) AS TABLE
SELECT
    flight_id,
    minute // minutes AS step,
    count(COLUMNS('^s\d+$')) AS '\0 count',
    avg(COLUMNS('^s\d+$')) AS '\0 mean in flight',
    var_samp(COLUMNS('^s\d+$')) AS '\0 variance in flight'
FROM readings
GROUP BY flight_id, step;

COPY (FROM moments(5)) TO 'by_hand/5m.parquet';
COPY (FROM moments(15)) TO 'by_hand/15m.parquet';
COPY (FROM moments(60)) TO 'by_hand/1h.parquet';
-- No flight lasts a week.
COPY (FROM moments(7 * 24 * 60)) TO 'by_hand/flight.parquet';
