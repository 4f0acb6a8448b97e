-- Statements in the manner of Doris's tutorials. test_doris.py has their outcomes, by number.

-- 1
CREATE DATABASE IF NOT EXISTS bikes PROPERTIES ("replication_allocation" = "tag.location.default:1");

-- 2
USE internal.bikes;

-- 3
CREATE TABLE rides (
  ride_day DATE NOT NULL COMMENT "day the ride began",
  ride_id BIGINT NOT NULL,
  rider_id INT,
  dock VARCHAR(32),
  minutes_used INT,
  fare DECIMAL(8,2) DEFAULT "0"
) ENGINE=OLAP
DUPLICATE KEY(ride_day, ride_id)
PARTITION BY RANGE(ride_day) (
  PARTITION p_mar VALUES LESS THAN ("2025-04-01"),
  PARTITION p_apr VALUES LESS THAN ("2025-05-01")
)
DISTRIBUTED BY HASH(ride_id) BUCKETS 4
PROPERTIES ("replication_num" = "1");

-- 4
CREATE TABLE riders (
  rider_id LARGEINT NOT NULL,
  nick STRING,
  tier VARCHAR(8) DEFAULT "basic",
  tags ARRAY<VARCHAR(16)>,
  seen_at DATETIMEV2(3)
)
UNIQUE KEY(rider_id)
DISTRIBUTED BY HASH(rider_id) BUCKETS AUTO
PROPERTIES ("replication_num" = "1", "enable_unique_key_merge_on_write" = "true");

-- 5
CREATE TABLE dock_totals (
  dock VARCHAR(32) NOT NULL,
  trips BIGINT SUM DEFAULT "0",
  longest INT MAX,
  remark VARCHAR(32) REPLACE_IF_NOT_NULL,
  visitors BITMAP BITMAP_UNION
)
AGGREGATE KEY(dock)
DISTRIBUTED BY HASH(dock) BUCKETS 1
PROPERTIES ("replication_allocation" = "tag.location.default: 1");

-- 6
CREATE TABLE repairs (
  zone VARCHAR(8) NOT NULL,
  bike_id INT,
  report STRING,
  INDEX ix_report (report) USING INVERTED PROPERTIES ("parser" = "english")
)
DUPLICATE KEY(zone)
PARTITION BY LIST(zone) (
  PARTITION p_inner VALUES IN ("A", "B"),
  PARTITION p_outer VALUES IN ("C")
)
DISTRIBUTED BY RANDOM BUCKETS 2
PROPERTIES ("replication_num" = "1");

-- 7
CREATE TABLE battery (read_at DATETIME NOT NULL, bike_id INT, charge TINYINT)
DUPLICATE KEY(read_at)
AUTO PARTITION BY RANGE (date_trunc(read_at, 'month')) ()
DISTRIBUTED BY HASH(bike_id) BUCKETS 2
PROPERTIES ("replication_num" = "1");

-- 8
INSERT INTO rides WITH LABEL first_batch VALUES
  ("2025-03-30", 1, 10, "Pier", 12, 2.50),
  ("2025-03-30", 1, 10, "Pier", 12, 2.50),
  ("2025-03-31", 2, 11, "Mill", 30, 5.00),
  ("2025-04-02", 3, 12, "Pier", 7, 1.50),
  ("2025-04-03", 4, 11, "Mill", 45, 8.00);

-- 9
INSERT INTO rides VALUES ("2025-06-01", 5, 10, "Pier", 9, 2.00);

-- 10
INSERT INTO riders VALUES
  (10, "otter", "gold", ["night", "ebike"], "2025-03-30 08:15:00.250"),
  (11, "heron", "gold", ["cargo"], NULL);

-- 11
INSERT INTO riders (rider_id, nick) VALUES (11, "egret");

-- 12
SELECT rider_id, nick, tier, array_size(tags) FROM riders ORDER BY rider_id;

-- 13
SELECT rider_id, word FROM riders LATERAL VIEW explode(tags) x AS word ORDER BY word;

-- 14
INSERT INTO dock_totals SELECT dock, 1, minutes_used, "checked", to_bitmap(rider_id) FROM rides;

-- 15
INSERT INTO dock_totals VALUES ("Pier", 4, 3, NULL, to_bitmap(99));

-- 16
SELECT dock, trips, longest, remark, bitmap_count(visitors) FROM dock_totals ORDER BY dock;

-- 17
SELECT /*+ SET_VAR(query_timeout = 20) */ date_trunc(ride_day, 'month') AS m,
       count(*), sum(fare), max_by(dock, minutes_used)
FROM rides GROUP BY m ORDER BY m;

-- 18
SELECT group_concat(dock, "|" ORDER BY dock), percentile(minutes_used, 0.5) FROM rides PARTITION (p_apr);

-- 19
SELECT 7 / 2, 7 / 0, "Pier" = "pier", CAST(2.7 AS INT), CAST("12x" AS INT), split_part("a-b-c", "-", 2);

-- 20
INSERT OVERWRITE TABLE rides PARTITION (p_apr) VALUES ("2025-04-10", 6, 12, "Gate", 20, 3.00);

-- 21
ALTER TABLE rides ADD PARTITION p_may VALUES [("2025-05-01"), ("2025-06-01"));

-- 22
UPDATE rides SET fare = 0 WHERE ride_id = 2;

-- 23
EXPLAIN VERBOSE SELECT dock, count(*) FROM rides GROUP BY dock;

-- 24
CREATE USER 'viewer'@'%' IDENTIFIED BY 'sample-only-1';

-- 25
GRANT SELECT_PRIV ON internal.bikes.* TO 'viewer'@'%';

-- 26
CREATE SQL_BLOCK_RULE no_star PROPERTIES ("sql" = "(?i)select\\s+\\*\\s+from\\s+rides", "global" = "false");

-- 27
SET PROPERTY FOR 'viewer' 'sql_block_rules' = 'no_star';

-- 28
DROP TABLE repairs;

-- 29
SHOW CATALOG RECYCLE BIN WHERE NAME = "repairs";

-- 30
RECOVER TABLE bikes.repairs AS repairs_back;

-- 31
DROP DATABASE bikes FORCE;
