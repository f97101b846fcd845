-- Raw files to onwing's default features and labels, by hand and with no checks.
-- It trusts its input: no duplicates, no invalid values, no overlapping flights, no late records.
-- It runs in the input's folder, and writes into by_hand/ there.
SET TimeZone = 'UTC';
SET preserve_insertion_order = false;

CREATE TABLE flights AS
SELECT
    aircraft_id,
    flight_id,
    (row_number() OVER (ORDER BY aircraft_id, start))::INTEGER AS flight,
    epoch_us(start) AS start,
    epoch_us("end") AS landing,
    row_number() OVER flown AS sequence,
    (sum(epoch_us("end") - epoch_us(start)) OVER flown)::BIGINT AS usage
FROM 'flights.parquet' AS raw
WINDOW flown AS (PARTITION BY aircraft_id ORDER BY raw.start);

-- A reading finds its flight by a hash join on the hour, which spares an ASOF join's sort of the readings.
CREATE TABLE flight_hours AS
SELECT *, unnest(range(start // 3600000000, landing // 3600000000 + 1)) AS hour FROM flights;

-- The readings are read once, into windows of five minutes. All else is rolled up from those.
CREATE TABLE finest AS
SELECT flight, step, sensor, moments.n, moments.mean, coalesce(moments.variance, 0) * (moments.n - 1) AS squares
FROM (
    UNPIVOT (
        SELECT
            flight,
            (epoch_us(time) - start) // 300000000 AS step,
            {
                n: count(COLUMNS('^s\d+$')),
                mean: avg(COLUMNS('^s\d+$')),
                variance: var_samp(COLUMNS('^s\d+$'))
            } AS '\0'
        FROM 'readings/*.parquet' AS readings
        JOIN flight_hours
            ON readings.aircraft_id = flight_hours.aircraft_id
            AND epoch_us(time) // 3600000000 = hour
            AND epoch_us(time) >= start AND epoch_us(time) < landing
        GROUP BY flight, step
    )
    ON COLUMNS('^s\d+$') INTO NAME sensor VALUE moments
)
WHERE moments.n > 0;

CREATE MACRO pooled_variance(n, total, squares) AS
CASE WHEN n > 1 THEN greatest(squares - total * total / n, 0) / (n - 1) END;

CREATE MACRO within_flights(name, steps) AS TABLE
WITH windows AS (
    SELECT
        flight,
        sensor,
        step // steps AS number,
        sum(n * mean) / sum(n) AS mean,
        pooled_variance(sum(n), sum(n * mean), sum(squares + n * mean * mean)) AS variance
    FROM finest
    GROUP BY ALL
),
described AS (
    SELECT
        flight,
        sensor,
        -- The last full window, or else the short one.
        arg_max(
            {mean: mean, variance: variance},
            CASE WHEN start + (number + 1) * steps * 300000000 <= landing THEN number ELSE -1 END
        ) AS last,
        var_samp(mean) AS spread,
        max(variance) AS peak
    FROM windows JOIN flights USING (flight)
    GROUP BY ALL
)
SELECT
    flight,
    sensor || unnest([
        ' mean in last ' || name, ' variance in last ' || name,
        ' variance of ' || name || ' means', ' largest ' || name || ' variance'
    ]) AS feature,
    unnest([last.mean, last.variance, spread, peak]) AS value
FROM described;

CREATE TABLE whole_flights AS
SELECT aircraft_id, sequence, flight, sensor, n, total, squares
FROM flights
CROSS JOIN (SELECT DISTINCT sensor FROM finest)
LEFT JOIN (
    SELECT flight, sensor, sum(n)::DOUBLE AS n, sum(n * mean) AS total, sum(squares + n * mean * mean) AS squares
    FROM finest
    GROUP BY ALL
) USING (flight, sensor);

CREATE MACRO across_flights(name, span) AS TABLE
WITH pooled AS (
    SELECT
        flight, sensor, sum(n) OVER recent AS n, sum(total) OVER recent AS total, sum(squares) OVER recent AS squares
    FROM whole_flights
    WINDOW recent AS (PARTITION BY aircraft_id, sensor ORDER BY sequence ROWS span - 1 PRECEDING)
)
SELECT
    flight,
    sensor || unnest([' mean ' || name, ' variance ' || name]) AS feature,
    unnest([total / n, pooled_variance(n, total, squares)]) AS value
FROM pooled;

-- A failure or removal belongs to the last flight that started before it.
CREATE TABLE events AS
SELECT filed.*, sequence
FROM (
    SELECT aircraft_id, system, time, true AS failed FROM 'failures.parquet'
    UNION ALL
    SELECT aircraft_id, system, time, false FROM 'removals.parquet'
) AS filed
ASOF JOIN (SELECT *, make_timestamptz(start) AS takeoff FROM flights) AS flown
    ON filed.aircraft_id = flown.aircraft_id AND time > takeoff;

-- A failure's repair is the next removal, if that comes within three days.
CREATE TABLE failures AS
SELECT
    failure.aircraft_id,
    failure.system,
    failure.sequence,
    CASE WHEN removal.time <= failure.time + INTERVAL 3 DAYS THEN removal.sequence ELSE failure.sequence END AS repair
FROM (FROM events WHERE failed) AS failure
ASOF LEFT JOIN (FROM events WHERE NOT failed) AS removal
    ON failure.aircraft_id = removal.aircraft_id AND failure.system = removal.system AND failure.time <= removal.time;

-- Each part after each flight.
CREATE TABLE history AS
WITH sound_removals AS (
    SELECT DISTINCT aircraft_id, system, sequence, true AS removed
    FROM events
    ANTI JOIN (SELECT aircraft_id, system, unnest([sequence, repair]) AS sequence FROM failures)
        USING (aircraft_id, system, sequence)
    WHERE NOT failed
),
stops AS (
    SELECT aircraft_id, system, sequence, count(*) FILTER (failed) AS failures FROM events GROUP BY ALL
)
SELECT
    aircraft_id, system, flight, flight_id, usage,
    coalesce(stops.failures, 0) > 0 AS failed,
    coalesce(sum(stops.failures) OVER so_far, 0)::BIGINT AS failures_so_far,
    coalesce(max(repair) OVER so_far >= sequence, false) AS awaiting_repair,
    usage - max(usage) FILTER (stops.failures IS NOT NULL) OVER before AS age,
    sequence - max(sequence) FILTER (stops.failures IS NOT NULL) OVER before AS flights_since_renewal,
    coalesce(min(usage) FILTER (removed) OVER ahead, max(usage) OVER ahead) AS cut,
    min(usage) FILTER (stops.failures > 0) OVER ahead AS next_failure
FROM flights
CROSS JOIN (SELECT DISTINCT system FROM events)
LEFT JOIN stops USING (aircraft_id, system, sequence)
LEFT JOIN failures USING (aircraft_id, system, sequence)
LEFT JOIN sound_removals USING (aircraft_id, system, sequence)
WINDOW
    so_far AS (PARTITION BY aircraft_id, system ORDER BY sequence ROWS UNBOUNDED PRECEDING),
    before AS (PARTITION BY aircraft_id, system ORDER BY sequence ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
    ahead AS (PARTITION BY aircraft_id, system ORDER BY sequence DESC ROWS UNBOUNDED PRECEDING);

CREATE TABLE long_features AS
FROM within_flights('5m', 1)
UNION ALL FROM within_flights('15m', 3)
UNION ALL FROM within_flights('1h', 12)
UNION ALL FROM across_flights('in flight', 1)
UNION ALL FROM across_flights('over last 5 flights', 5)
UNION ALL FROM across_flights('over last 20 flights', 20)
UNION ALL SELECT flight, system || ' part age', age / 3600e6 FROM history
UNION ALL SELECT flight, system || ' flights since renewal', flights_since_renewal FROM history;

COPY (
    SELECT aircraft_id, flight_id, wide.* EXCLUDE (flight)
    FROM flights JOIN (PIVOT long_features ON feature USING first(value) GROUP BY flight) AS wide USING (flight)
) TO 'by_hand/features.parquet';

COPY (
    WITH reached AS (
        SELECT *, least(usage + horizon * 3600000000, cut) AS until, NOT (failed OR awaiting_repair) AS followed
        FROM history CROSS JOIN (VALUES (20), (50)) AS horizons(horizon)
    )
    SELECT
        reached.aircraft_id, reached.system, reached.flight_id, horizon,
        CASE
            WHEN reached.failed THEN 'failed'
            WHEN reached.awaiting_repair THEN 'awaiting repair'
            WHEN until < reached.usage + horizon * 3600000000 THEN 'cut short'
            ELSE 'complete'
        END AS status,
        CASE WHEN followed THEN later.failures_so_far - reached.failures_so_far ELSE 0 END AS observed,
        CASE WHEN followed THEN (until - reached.usage) / 3600e6 ELSE 0 END AS exposure,
        CASE WHEN status = 'complete' THEN observed END AS failures
    FROM reached
    ASOF JOIN history AS later
        ON reached.aircraft_id = later.aircraft_id AND reached.system = later.system AND until >= later.usage
) TO 'by_hand/labels.parquet';

COPY (
    SELECT
        aircraft_id, system, flight_id,
        CASE WHEN failed OR NOT awaiting_repair THEN (least(next_failure, cut) - usage) / 3600e6 END AS observed,
        CASE WHEN next_failure <= cut THEN observed END AS remaining,
        remaining IS NOT NULL AS failed
    FROM history
) TO 'by_hand/life_labels.parquet';
