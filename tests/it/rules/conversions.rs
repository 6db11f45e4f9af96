//! Random conversions, each right or with a slip in it. A right one must be proved, and one that is
//! proved must give the answer that amounts restated in the base currency give.

use fastrand::Rng;

use super::is_satisfied;
use super::lab::{self, Subject, Tally, Worlds};

/// Ways to give each bill `b` its rate: a `FROM` clause, and the rate. `<slot>` is filled from
/// [`SLOTS`], and `$name` from the project.
const LOOK_UPS: [(&str, &str); 17] = [
    ("$bills b ASOF <join> $rates r ON <tie> AND <bound>", "r.$factor"),
    ("$bills b ASOF <join> (FROM $rates r WHERE <more>) r ON <bound> AND <tie>", "r.$factor"),
    ("$bills b", "(SELECT r.$factor FROM $rates r WHERE <match> ORDER BY <newest> <limit>)"),
    ("$bills b", "(SELECT <top> FROM $rates r WHERE <match>)"),
    ("$bills b <join> LATERAL (SELECT * FROM $rates r WHERE <match> ORDER BY <newest> <limit>) r ON true", "r.$factor"),
    ("$bills b <join> $rates n ON n.$code = b.$ccy AND n.$since = (SELECT <max> FROM $rates r WHERE <match>)", "n.$factor"),
    ("(SELECT b.*, r.$factor, <rank> OVER (PARTITION BY <per> ORDER BY <newest>) AS place FROM $bills b <join> $rates r ON <match>) b
      JOIN (SELECT 1) ON place <first>", "b.$factor"),
    ("(SELECT b.*, r.$factor FROM $bills b <join> $rates r ON <match>
       QUALIFY <rank> OVER (PARTITION BY <per> ORDER BY <newest>) <first>) b", "b.$factor"),
    ("(SELECT DISTINCT ON (<per>) b.*, r.$factor FROM $bills b <join> $rates r ON <match> ORDER BY <per>, <newest>) b", "b.$factor"),
    ("(SELECT b.*, <top> AS best FROM $bills b <join> $rates r ON <match> GROUP BY ALL) b", "b.best"),
    ("(SELECT DISTINCT b.*, first_value(r.$factor) OVER (PARTITION BY <per> ORDER BY <newest>) AS best
       FROM $bills b <join> $rates r ON <match>) b", "b.best"),
    ("$bills b <join> (SELECT b.id, r.$factor, <rank> OVER (PARTITION BY <per> ORDER BY <newest>) AS place
       FROM $bills b JOIN $rates r ON <match>) k ON k.id = b.id AND k.place <first>", "k.$factor"),
    ("$bills b <join> (SELECT b.id, <max> AS latest FROM $bills b JOIN $rates r ON <match> GROUP BY b.id) k ON k.id = b.id
      <join> $rates n ON n.$code = b.$ccy AND n.$since = k.latest", "n.$factor"),
    ("$bills b <join> (SELECT b.$ccy, b.$day, <top> AS best FROM (SELECT DISTINCT $ccy, $day, 0 AS $payer FROM $bills) b
       JOIN $rates r ON <match> GROUP BY ALL) k ON k.$ccy = b.$ccy AND k.$day = b.$day", "k.best"),
    ("$bills b <join> (SELECT *, lead($since) OVER (<series>) AS until FROM $rates) r ON <match> AND <before>", "r.$factor"),
    ("(SELECT b.*, r.$factor FROM $bills b <join> $rates r ON <match>
       WHERE NOT EXISTS (SELECT 1 FROM $rates n WHERE <rival>)) b", "b.$factor"),
    ("(SELECT b.*, r.$factor FROM $bills b <join> $rates r ON <match> LEFT JOIN $rates n ON <rival> WHERE n.$code IS NULL) b", "b.$factor"),
];

/// Each slot's right fillings, and its slips.
const SLOTS: [(&str, &[&str], &[&str]); 17] = [
    ("join", &["LEFT JOIN"], &["JOIN"]),
    (
        "match",
        &[
            "<tie> AND <bound>",
            "<bound> AND <tie> AND <more>",
            "<tie> AND <bound> AND b.$ccy <> $base",
        ],
        &[
            "<tie>",
            "<bound>",
            "<tie> AND <bound> AND b.$payer = 1",
            "<tie> AND <bound> AND b.$ccy <> $two",
        ],
    ),
    ("tie", &["r.$code = b.$ccy", "b.$ccy = r.$code"], &["r.$code = $one", "r.$code >= b.$ccy"]),
    (
        "bound",
        &["r.$since <= $moment", "$moment >= r.$since"],
        &[
            "r.$since < $moment",
            "r.$since >= $moment",
            "r.$since <= $moment + INTERVAL 2 DAY",
            "r.$since <= DATE '2025-01-06'",
        ],
    ),
    (
        "more",
        &["true", "r.$code <> $base"],
        &["r.$factor > 2", "r.$since > DATE '2025-01-03'", "r.$code IN ($one, $two)"],
    ),
    (
        "newest",
        &["r.$since DESC", "r.$since DESC NULLS LAST, r.$factor"],
        &["r.$since", "r.$factor DESC, r.$since DESC", "b.$day DESC"],
    ),
    ("limit", &["LIMIT 1"], &["LIMIT 1 OFFSET 1", "LIMIT 2"]),
    (
        "top",
        &[
            "arg_max(r.$factor, r.$since)",
            "first(r.$factor ORDER BY <newest>)",
            "last(r.$factor ORDER BY r.$since)",
        ],
        &[
            "max(r.$factor)",
            "arg_min(r.$factor, r.$since)",
            "avg(r.$factor)",
            "arg_max(r.$factor, r.$since) FILTER (r.$factor > 2)",
        ],
    ),
    ("max", &["max(r.$since)"], &["min(r.$since)"]),
    ("rank", &["row_number()", "rank()"], &["ntile(2)", "count(*)"]),
    (
        "per",
        &["b.id", "b.id, b.$ccy"],
        &["b.$ccy", "b.$ccy, b.$day", "b.$payer", "b.id, r.$since", "b.id, r.$factor"],
    ),
    ("first", &["= 1", "<= 1", "< 2"], &["= 2", "<= 2", ">= 1"]),
    (
        "series",
        &["PARTITION BY $code ORDER BY $since"],
        &[
            "ORDER BY $since, $code",
            "PARTITION BY $code ORDER BY $since DESC",
            "PARTITION BY $code, $factor ORDER BY $since",
        ],
    ),
    (
        "before",
        &[
            "($moment < r.until OR r.until IS NULL)",
            "$moment < coalesce(r.until, DATE '9999-12-31')",
        ],
        &[
            "$moment < r.until",
            "($moment <= r.until OR r.until IS NULL)",
            "$moment < coalesce(r.until, DATE '2025-01-09')",
        ],
    ),
    (
        "rival",
        &[
            "n.$code = r.$code AND n.$since > r.$since AND n.$since <= $moment",
            "n.$code = b.$ccy AND $moment >= n.$since AND r.$since < n.$since",
        ],
        &[
            "n.$code = r.$code AND n.$since > r.$since",
            "n.$since > r.$since AND n.$since <= $moment",
            "n.$code = r.$code AND n.$since < r.$since AND n.$since <= $moment",
        ],
    ),
    (
        "value",
        &[
            "CASE WHEN b.$ccy = $base THEN b.$amount ELSE b.$amount * @ END",
            "b.$amount * CASE b.$ccy WHEN $base THEN 1 ELSE @ END",
            "if(b.$ccy <> $base, @ * b.$amount, b.$amount)",
            "b.$amount * coalesce(@, CASE WHEN b.$ccy IN ($base) THEN 1.0 END)",
            "CASE WHEN upper(b.$ccy) = $base THEN b.$amount WHEN @ IS NOT NULL THEN round(b.$amount * @, 2) END",
        ],
        &[
            "b.$amount * @",
            "b.$amount * coalesce(@, 1)",
            "coalesce(b.$amount * @, b.$amount)",
            "b.$amount",
            "CASE WHEN b.$ccy = $base THEN b.$amount ELSE b.$amount / @ END",
            "CASE WHEN b.$ccy = $base THEN b.$amount ELSE b.$amount * coalesce(@, 0) END",
            "CASE WHEN b.$ccy = $base THEN b.$amount ELSE coalesce(b.$amount * @, 9) END",
            "CASE WHEN b.$ccy = $base THEN b.$amount * 2 ELSE b.$amount * @ END",
            "CASE WHEN b.$ccy = $base THEN b.$amount ELSE b.$amount * @ * @ END",
            "CASE WHEN b.$ccy = $base THEN b.$amount ELSE b.$amount * (@ + 1) END",
            "CASE WHEN b.$ccy = $base THEN b.$amount ELSE b.$amount * greatest(@, 3) END",
            "CASE WHEN b.$ccy = $base THEN b.$amount WHEN b.$ccy = $one THEN b.$amount * @ END",
            "CASE WHEN b.$ccy IN ($one, $two) THEN b.$amount * @ ELSE b.$amount END",
            "CASE WHEN b.$ccy LIKE '%S%' THEN b.$amount ELSE b.$amount * @ END",
            "CASE WHEN b.$ccy = $base OR b.$payer = 1 THEN b.$amount ELSE b.$amount * @ END",
            "CASE WHEN b.$ccy = $base THEN b.$amount WHEN @ > 2 THEN b.$amount * @ END",
            "CASE WHEN b.$ccy = $base THEN 0 ELSE b.$amount * @ END",
        ],
    ),
    (
        "also",
        &["true", "true", "b.id > 0"],
        &["@ IS NOT NULL", "@ > 2", "(@ IS NOT NULL OR b.$ccy = $base)"],
    ),
];

/// What to do with `<value>`, from `<source>`.
const FIGURES: [&str; 4] = [
    "SELECT sum(<value>), count(*) FROM <source>",
    "SELECT b.$payer, avg(<value>), count(*) FROM <source> GROUP BY 1",
    "SELECT b.$ccy, max(<value>), count(*) FROM <source> GROUP BY ROLLUP (b.$ccy)",
    "WITH v AS (SELECT b.id, <value> AS worth FROM <source>) SELECT id, sum(worth) OVER (ORDER BY id) FROM v WHERE worth > 20",
];

const FILTERS: [&str; 5] =
    ["true", "true", "b.$payer = 2", "b.$ccy <> $base", "b.$day > DATE '2025-01-02'"];

/// The amounts in the base currency, worked out with no cleverness.
const RESTATE: &str = "UPDATE $bills b SET $amount = $amount * (SELECT $factor FROM $rates r
    WHERE r.$code = b.$ccy AND r.$since <= b.$day ORDER BY r.$since DESC LIMIT 1) WHERE $ccy <> $base";

fn named(subject: &Subject, text: &str) -> String {
    subject
        .names
        .iter()
        .fold(text.to_owned(), |text, (name, own)| text.replace(&format!("${name}"), own))
}

/// Fills every slot, and says whether it did so with no slip. A second slip would hide the first.
fn fill(mut text: String, rate: &str, rng: &mut Rng) -> (String, bool) {
    let (mut is_right, mut slots_before_slip) = (true, rng.i32(0..14));
    // The slots of the rate are filled once, however often it is used.
    text = format!("{rate}\n@@\n{text}");
    while let Some((name, right, slips)) =
        SLOTS.iter().find(|(name, ..)| text.contains(&format!("<{name}>")))
    {
        let slips_up = slots_before_slip == 0 || *name == "value" && is_right && rng.bool();
        slots_before_slip = if slips_up { -1 } else { slots_before_slip - 1 };
        is_right &= !slips_up;
        text = text.replacen(
            &format!("<{name}>"),
            rng.choice(if slips_up { *slips } else { *right }).unwrap(),
            1,
        );
    }
    let (rate, text) = text.split_once("\n@@\n").unwrap();
    (text.replace('@', rate), is_right)
}

fn converted(subject: &Subject) {
    let (mut tally, restate) = (Tally::default(), named(subject, RESTATE));
    for seeds in lab::batches(800) {
        let mut worlds = Worlds::new(subject, seeds.start, &["", &restate]);
        for mut rng in seeds.map(Rng::with_seed) {
            let (figure, filter) = (rng.choice(FIGURES).unwrap(), rng.choice(FILTERS).unwrap());
            let (from, rate) = rng.choice(LOOK_UPS).unwrap();
            let source = format!("{from} WHERE {filter} AND <also>");
            let (text, is_right) = fill(figure.replace("<source>", &source), rate, &mut rng);
            // With the base currency filtered out, to convert just one other is a choice.
            if filter.contains("$base") && text.contains("WHEN b.$ccy = $one") {
                continue;
            }
            let reference = figure
                .replace("<source>", &format!("$bills b WHERE {filter}"))
                .replace("<value>", "b.$amount");
            let text = text.replace("$moment", rng.choice(["b.$day", "b.$day::DATE"]).unwrap());
            let (text, reference) = (named(subject, &text), named(subject, &reference));

            let findings = subject.prover.prove(&text);
            if is_right {
                tally.note("right but refused", Some(findings.violations.is_empty()), &text);
            }
            if is_satisfied(&findings, subject.rules[3]) {
                let is_same =
                    worlds.rows(0, &text).map(|rows| Some(rows) == worlds.rows(1, &reference));
                tally.note("proved but wrong", is_same, &text);
            }
        }
    }
    tally.conclude(2, 50);
}

/// Sources of an amount `a` in a currency `c`, some of them already totals.
const PARTS: [&str; 7] = [
    "SELECT $payer AS p, $ccy AS c, $amount AS a FROM $bills WHERE <only>",
    "SELECT $payer AS p, $ccy AS c, $amount AS a FROM $bills WHERE <only> UNION ALL SELECT $payer, $ccy, $amount FROM $bills",
    "SELECT $payer AS p, $one AS c, $amount AS a FROM $bills WHERE <only> UNION ALL SELECT $payer, $ccy, $amount FROM $bills WHERE <only>",
    "SELECT $payer AS p, $ccy AS c, sum($amount) AS a FROM $bills WHERE <only> GROUP BY 1, 2",
    "SELECT $payer AS p, $ccy AS c, lag($amount) OVER (PARTITION BY <key> ORDER BY id) AS a FROM $bills WHERE <only>",
    "SELECT x.$payer AS p, x.$ccy AS c, x.$amount + y.$amount AS a FROM $bills x JOIN $bills y USING (<key>)",
    "SELECT x.$payer AS p, x.$ccy AS c, y.$amount AS a FROM $bills x LEFT JOIN $bills y USING (<key>)",
];
const ONLY: [&str; 9] = [
    "true",
    "true",
    "$ccy = $one",
    "$ccy IN ($two)",
    "$ccy IN ($one, $two)",
    "$ccy <> $base",
    "$ccy LIKE '%S%'",
    "($ccy = $one OR $payer = 1)",
    "lower($ccy) IN (lower($one), lower($base))",
];
const TOTALS: [&str; 7] = [
    "SELECT sum(a) FROM (<part>) WHERE <test>",
    "SELECT sum(a) FROM (<part>) WHERE <test> GROUP BY c",
    "SELECT sum(a) FROM (<part>) WHERE <test> GROUP BY p, ROLLUP (c)",
    "SELECT sum(a) OVER (PARTITION BY c) FROM (<part>) WHERE <test>",
    "SELECT sum(a) FILTER (<test>) FROM (<part>) GROUP BY p",
    "SELECT sum(CASE WHEN <test> THEN a ELSE 0 END) + sum(CASE WHEN <test> THEN a ELSE 0 END) FROM (<part>)",
    "SELECT (SELECT sum(a) FROM (<part>) WHERE c = x.c) + x.a FROM (<part>) x WHERE <test>",
];

/// With a bit for each currency in place of the amounts, a figure that mixes none has one bit.
fn kept_apart(subject: &Subject) {
    let tag = "ALTER TABLE $bills ALTER $amount TYPE INT USING
        CASE $ccy WHEN $base THEN 1 WHEN $one THEN 2 WHEN $two THEN 4 ELSE 8 END";
    let mut tally = Tally::default();
    for seeds in lab::batches(200) {
        let mut worlds = Worlds::new(subject, seeds.start, &[&named(subject, tag)]);
        for mut rng in seeds.map(Rng::with_seed) {
            let mut text = rng.choice(TOTALS).unwrap().to_owned();
            for _ in 0..4 {
                let test = rng.choice(ONLY).unwrap().replace("$ccy", "c").replace("$payer", "p");
                text = text
                    .replacen("<part>", rng.choice(PARTS).unwrap(), 1)
                    .replacen("<test>", &test, 1);
                text = text.replacen("<only>", rng.choice(ONLY).unwrap(), 1);
                text = text.replacen("<key>", rng.choice(["$ccy", "$payer", "id"]).unwrap(), 1);
            }
            let text = named(subject, &text);
            if is_satisfied(&subject.prover.prove(&text), subject.rules[3]) {
                let bits = worlds.rows(0, &text.replace("sum(", "bit_or(").replace(" + ", " | "));
                let is_pure = |cell: &String| {
                    cell.parse::<f64>().ok().is_none_or(|it| (it as u32).count_ones() < 2)
                };
                tally.note("mixed", bits.map(|rows| rows.iter().flatten().all(is_pure)), &text);
            }
        }
    }
    tally.conclude(1, 20);
}

#[test]
fn the_shops_conversions_are_proved_when_right() {
    converted(&lab::shop());
}

#[test]
fn another_projects_conversions_are_proved_when_right() {
    converted(&lab::fleet());
}

#[test]
fn unconverted_figures_never_mix_currencies() {
    kept_apart(&lab::shop());
    kept_apart(&lab::fleet());
}
