//! What the experiments share: two projects, random data for them, and a tally.
//! `WREN_TEST_SCALE=100` tries a hundred times as many statements.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Map, Value};
use wren::engine::Numbers;
use wren::engine::duckdb::Unrestricted;
use wren::project::Project;

use super::{Prover, fleet};

/// A project, told in the terms that the generators use.
pub struct Subject {
    pub prover: Prover,
    /// Each table, and a letter for each column's role: see `statements::Role`.
    pub tables: &'static [(&'static str, &'static str)],
    /// The exclusion, the statuses, the fan-out rule and the currency rule.
    pub rules: [&'static str; 4],
    /// Conditions on `@`. The first three keep the rule.
    pub flag_tests: &'static [&'static str],
    pub status_tests: &'static [&'static str],
    /// What `$name` stands for in a conversion.
    pub names: &'static [(&'static str, &'static str)],
    /// Tables, where `pick` chooses at random and no two rows share a `power_of_two`.
    data: &'static str,
    pub without_excluded: &'static str,
    pub without_other_statuses: &'static str,
    pub scrambled: &'static str,
}

pub fn shop() -> Subject {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shop/project");
    Subject {
        prover: Prover::try_new(Project::load(folder.as_ref()).unwrap()).unwrap(),
        tables: &[
            ("orders", "id:o customer_id:p is_test:f status:s amount:m"),
            ("orders", "id:o customer_id:p is_test:f status:s amount:m"),
            ("order_items", "id:x order_id:o product_id:i quantity:m"),
            ("customers", "id:p phone:d"),
            ("products", "id:i price:m"),
        ],
        rules: ["exclude-test-orders", "count-paid-and-shipped", "no-double-counting", "convert-invoices-to-usd"],
        flag_tests: &["NOT @", "@ = false", "@ IS NOT TRUE", "@", "@ IS NOT NULL", "coalesce(@, true)", "@ IS NULL"],
        status_tests: &[
            "@ IN ('paid', 'shipped')", "(@ = 'paid' OR @ LIKE 'sh%')", "@ NOT IN ('pending', 'cancelled')",
            "@ <> 'cancelled'", "@ LIKE 'p%'", "@ > 'cancelled'", "@ = 'paid'",
        ],
        names: &[
            ("bills", "invoices"), ("payer", "customer_id"), ("day", "invoice_date"), ("amount", "amount"), ("ccy", "currency"),
            ("rates", "fx_rates"), ("code", "currency"), ("since", "rate_date"), ("factor", "rate_to_usd"),
            ("base", "'USD'"), ("one", "'EUR'"), ("two", "'GBP'"),
        ],
        data: "
            CREATE TABLE customers AS SELECT n AS id, pick([1, 2]) AS phone FROM numbers(3);
            CREATE TABLE products AS SELECT n AS id, power_of_two(0, n) AS price FROM numbers(3);
            CREATE TABLE orders AS SELECT n AS id, pick([1, 2, 2, 5]) AS customer_id, pick([true, false, false]) AS is_test,
                pick(['paid', 'shipped', 'paid', 'pending', 'cancelled']) AS status, power_of_two(5, n) AS amount FROM numbers(7);
            CREATE TABLE order_items AS SELECT n AS id, pick([1, 1, 2, 3, 4, 5, 9]) AS order_id, pick([1, 2, 2, 7]) AS product_id,
                power_of_two(15, n) AS quantity FROM numbers(9);
            CREATE TABLE invoices AS SELECT n AS id, pick([1, 2]) AS customer_id, DATE '2025-01-01' + pick([0, 2, 3, 5, 5, 9]) AS invoice_date,
                pick([10, 20, 20, 70])::DECIMAL(9, 2) AS amount, pick(['USD', 'EUR', 'EUR', 'GBP', 'JPY']) AS currency FROM numbers(14);
            CREATE TABLE fx_rates AS SELECT currency, DATE '2025-01-01' + d AS rate_date, pick([2, 3, 5, 7, 11])::DECIMAL(6, 2) AS rate_to_usd
                FROM unnest(['EUR', 'GBP', 'JPY']) c(currency), unnest([1, 2, 4, 5, 7, 12]) t(d) WHERE pick([true, true, false]);",
        without_excluded: "DELETE FROM order_items WHERE order_id IN (SELECT id FROM orders WHERE is_test); DELETE FROM orders WHERE is_test",
        without_other_statuses: "DELETE FROM orders WHERE status NOT IN ('paid', 'shipped')",
        scrambled: "UPDATE customers SET phone = 7 - phone * id",
    }
}

pub fn fleet() -> Subject {
    Subject {
        prover: Prover::fleet(&[fleet::EXCLUSION, fleet::STATUSES, fleet::FAN_OUT, fleet::RATES]),
        tables: &[
            ("trips", "ref:o rider:p purpose:f stage:s metres:m zone:x"),
            ("trips", "ref:o rider:p purpose:f stage:s metres:m zone:x"),
            ("legs", "trip:o seq:x stop:i seconds:m"),
            ("tolls", "trip:o stop:i cents:m"),
            ("riders", "rider_no:p pin:d credit:m zone:x"),
            ("stops", "code:i seats:m zone:x"),
        ],
        rules: ["real", "done", "once", "euros"],
        flag_tests: &[
            "@ NOT IN ('demo', 'drill')", "(@ IS NULL OR @ = 'work')", "coalesce(@, '') NOT LIKE 'd%'",
            "@ <> 'demo'", "@ IN ('demo', 'drill')", "@ IS NULL", "@ LIKE '%o%'",
        ],
        status_tests: &["@ IN (2, 3)", "@ BETWEEN 2 AND 3", "(@ > 1 AND @ <> 4)", "@ > 1", "coalesce(@, 2) IN (2, 3)", "@ IS NULL", "@ = 2"],
        names: &[
            ("bills", "fares"), ("payer", "rider"), ("day", "paid_at"), ("amount", "gross"), ("ccy", "ccy"),
            ("rates", "quotes"), ("code", "code"), ("since", "since"), ("factor", "factor"),
            ("base", "'EUR'"), ("one", "'CHF'"), ("two", "'SEK'"),
        ],
        data: "
            CREATE TABLE riders AS SELECT n AS rider_no, pick([1, 2]) AS pin, power_of_two(0, n) AS credit, pick([1, 2, NULL]) AS zone FROM numbers(3);
            CREATE TABLE stops AS SELECT n AS code, power_of_two(4, n) AS seats, pick([1, 2, NULL]) AS zone FROM numbers(3);
            CREATE TABLE trips AS SELECT n AS ref, pick([1, 2, 2, 5, NULL]) AS rider, pick(['work', 'work', NULL, 'demo', 'drill']) AS purpose,
                pick([1, 2, 2, 3, 4, NULL]) AS stage, power_of_two(8, n) AS metres, pick([1, 2, NULL]) AS zone FROM numbers(7);
            CREATE TABLE legs AS SELECT DISTINCT ON (trip, seq) * FROM (SELECT pick([1, 1, 2, 3, 4, 9]) AS trip, pick([1, 2]) AS seq,
                pick([1, 2, 7, NULL]) AS stop, power_of_two(16, n) AS seconds FROM numbers(10));
            CREATE TABLE tolls AS SELECT pick([1, 1, 2, 5, 9, NULL]) AS trip, pick([1, 2, NULL]) AS stop, power_of_two(28, n) AS cents FROM numbers(6);
            CREATE TABLE fares AS SELECT n AS id, pick([1, 2, NULL]) AS rider, TIMESTAMP '2025-01-01' + to_hours(pick([0, 48, 60, 120, 130, 220])) AS paid_at,
                pick([10, 20, 20, 70, NULL])::DECIMAL(9, 2) AS gross, pick(['EUR', 'CHF', 'CHF', 'SEK', 'NOK']) AS ccy FROM numbers(14);
            CREATE TABLE quotes AS SELECT code, DATE '2025-01-01' + d AS since, (CASE code WHEN 'EUR' THEN 1 ELSE pick([2, 3, 5, 7, 11]) END)::DECIMAL(6, 2) AS factor
                FROM unnest(['EUR', 'CHF', 'SEK', 'NOK']) c(code), unnest([1, 2, 4, 5, 7, 12]) t(d) WHERE pick([true, true, false]);",
        without_excluded: "
            DELETE FROM legs WHERE trip IN (SELECT ref FROM trips WHERE purpose LIKE 'd%');
            DELETE FROM tolls WHERE trip IN (SELECT ref FROM trips WHERE purpose LIKE 'd%');
            DELETE FROM trips WHERE purpose LIKE 'd%'",
        without_other_statuses: "DELETE FROM trips WHERE stage IS NULL OR stage NOT IN (2, 3)",
        scrambled: "UPDATE riders SET pin = 7 - pin * rider_no",
    }
}

/// One database with a schema for each version of the data.
pub struct Worlds(Unrestricted);

impl Worlds {
    /// Each world is the random data for `seed`, after one change.
    pub fn new(subject: &Subject, seed: u64, changes: &[&str]) -> Self {
        let mut database = Unrestricted::in_memory().unwrap();
        let start = Rng::with_seed(seed).f64();
        // DuckDB's optimiser has faults of its own, which would be taken for ours.
        let macros = "SET threads = 1; PRAGMA disable_optimizer;
            CREATE MACRO pick(items) AS items[1 + floor(random() * len(items))::INT];
            CREATE MACRO power_of_two(lowest, n) AS 1::BIGINT << (lowest + n);
            CREATE MACRO numbers(total) AS TABLE SELECT range::INT AS n FROM range(1, total + 1);";
        database.execute(macros).unwrap();
        for (index, change) in changes.iter().enumerate() {
            let data = subject.data;
            let script = format!(
                "CREATE SCHEMA w{index}; SET search_path = 'w{index},main'; SELECT setseed({start}); {data} {change}"
            );
            database.execute(&script).unwrap();
        }
        Self(database)
    }

    /// The rows of a statement, sorted. `None` if DuckDB refuses it.
    pub fn rows(&mut self, world: usize, text: &str) -> Option<Vec<Vec<String>>> {
        self.0.execute(&format!("SET search_path = 'w{world}'")).unwrap();
        let (_, rows) = self.0.query(text, Numbers::Exact).ok()?;
        let rows: Vec<Map<String, Value>> = serde_json::from_str(&rows.json).unwrap();
        let cell = |value: Value| value.as_f64().map_or(value.to_string(), |it| format!("{it:.4}"));
        let mut rows: Vec<Vec<_>> =
            rows.into_iter().map(|row| row.into_values().map(cell).collect()).collect();
        rows.sort();
        Some(rows)
    }
}

/// Batches of seeds, each of which gets new data.
pub fn batches(count: u64) -> impl Iterator<Item = std::ops::Range<u64>> {
    let scale = std::env::var("WREN_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    (0..count * scale / 50).map(|batch| batch * 50..(batch + 1) * 50)
}

#[derive(Default)]
pub struct Tally {
    compared: BTreeMap<&'static str, usize>,
    faults: Vec<String>,
}

impl Tally {
    /// Counts one comparison, unless DuckDB refused the statement.
    pub fn note(&mut self, what: &'static str, holds: Option<bool>, text: &str) {
        *self.compared.entry(what).or_default() += usize::from(holds.is_some());
        if holds == Some(false) {
            self.faults.push(format!("{what}: {text}"));
        }
    }

    /// An experiment that allowed next to nothing has shown nothing.
    #[track_caller]
    pub fn conclude(mut self, kinds: usize, least: usize) {
        println!("compared {:?}", self.compared);
        self.faults.sort_by_key(String::len);
        let shown = self.faults[..self.faults.len().min(12)].join("\n\n");
        assert!(self.faults.is_empty(), "{} faults:\n{shown}", self.faults.len());
        assert_eq!(self.compared.values().filter(|count| **count >= least).count(), kinds);
    }
}
