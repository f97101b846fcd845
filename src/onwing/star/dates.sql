SELECT day::DATE AS date, year(day) AS year, month(day) AS month, isodow(day) AS weekday
FROM (SELECT unnest(generate_series(min(date), max(date), INTERVAL 1 DAY)) AS day FROM flights)
ORDER BY date
