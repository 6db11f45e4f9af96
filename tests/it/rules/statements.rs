//! Random statements, judged by experiment. One that is proved to keep a rule must give the same
//! rows when the data that the rule is about has changed.

use fastrand::Rng;
use wren::lineage::Reads;

use super::is_satisfied;
use super::lab::{self, Subject, Tally, Worlds};

#[test]
fn proofs_hold_for_the_shop() {
    experiment(&lab::shop());
}

#[test]
fn proofs_hold_for_another_project() {
    experiment(&lab::fleet());
}

fn experiment(subject: &Subject) {
    let mut tally = Tally::default();
    let [exclusion, statuses, fan_out, _] = subject.rules;
    for seeds in lab::batches(500) {
        let changes =
            ["", subject.without_excluded, subject.without_other_statuses, subject.scrambled];
        let mut worlds = Worlds::new(subject, seeds.start, &changes);
        for seed in seeds {
            let text = Writer {
                subject,
                rng: Rng::with_seed(seed),
                names: 0,
                ctes: Vec::new(),
                defers: false,
            }
            .statement();
            let Ok((plan, findings)) = subject.prover.try_prove(&text) else { continue };
            let reads_person =
                subject.tables.iter().any(|(name, all)| all.contains(":d") && text.contains(name));
            let is_open =
                !Reads::of(&plan).columns().any(|it| subject.prover.lineage.is_denied(it));
            // Every row's measure is a bit of its own, so a sum is an `OR` unless a row repeats.
            let trials = [
                ("excluded rows", is_satisfied(&findings, exclusion), 1, text.clone()),
                ("statuses", is_satisfied(&findings, statuses), 2, text.clone()),
                ("denied values", reads_person && is_open, 3, text.clone()),
                (
                    "repeats",
                    is_satisfied(&findings, fan_out) && text.contains("sum("),
                    0,
                    text.replace("sum(", "bit_or("),
                ),
            ];
            let mut answer = None;
            for (what, _, world, twin) in trials.into_iter().filter(|(_, is_proved, ..)| *is_proved)
            {
                let rows = answer.get_or_insert_with(|| worlds.rows(0, &text)).as_ref();
                tally.note(
                    what,
                    rows.and_then(|rows| Some(*rows == worlds.rows(world, &twin)?)),
                    &text,
                );
            }
        }
    }
    tally.conclude(4, 10);
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The key of an order, a person or an item: `o`, `p` or `i`.
    Key(char),
    Flag,
    Status,
    /// Something to add up, from the tables in this bit set.
    Measure(u32),
    Denied,
    Other,
}

#[derive(Clone)]
struct Column {
    sql: String,
    role: Role,
}

/// A query, whose columns are `c0`, `c1` and so on.
#[derive(Clone)]
struct Query {
    sql: String,
    roles: Vec<Role>,
}

struct Writer<'a> {
    subject: &'a Subject,
    rng: Rng,
    names: usize,
    ctes: Vec<Query>,
    /// The next block leaves its filters to the one above, which they may not be able to pass.
    defers: bool,
}

impl Writer<'_> {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn having(&mut self, columns: &[Column], wanted: impl Fn(Role) -> bool) -> Option<Column> {
        let found: Vec<_> = columns.iter().filter(|column| wanted(column.role)).collect();
        self.rng.choice(found).cloned()
    }

    fn number(&mut self, columns: &[Column]) -> String {
        let column = self.having(columns, |role| !matches!(role, Role::Flag | Role::Status));
        column.map_or("(1 + 0)".into(), |column| column.sql)
    }

    fn statement(mut self) -> String {
        let mut with = Vec::new();
        while with.len() < 2 && self.chance(25) {
            let Query { sql, roles } = self.query(&[], 0);
            with.push(format!("cte{} AS ({sql})", with.len()));
            self.ctes.push(Query { sql: format!("cte{}", self.ctes.len()), roles });
        }
        let depth = self.pick(&[0, 1, 1, 1, 2]);
        let body = self.query(&[], depth).sql;
        if with.is_empty() { body } else { format!("WITH {} {body}", with.join(", ")) }
    }

    fn query(&mut self, outer: &[Column], depth: usize) -> Query {
        let Query { sql, mut roles } = self.block(outer, depth, None);
        if !self.chance(10) {
            return Query { sql, roles };
        }
        let other = self.block(outer, 0, Some(&roles));
        let operator =
            self.pick(&["UNION", "UNION ALL", "UNION ALL", "EXCEPT", "INTERSECT", "EXCEPT ALL"]);
        for (own, theirs) in
            roles.iter_mut().zip(other.roles).filter(|_| operator.starts_with("UNION"))
        {
            *own = match (*own, theirs) {
                (Role::Measure(a), Role::Measure(b)) if a & b == 0 => Role::Measure(a | b),
                (Role::Measure(_), _) => Role::Other,
                (own, _) => own,
            };
        }
        Query { sql: format!("({sql}) {operator} ({})", other.sql), roles }
    }

    fn table(&mut self, outer: &[Column], depth: usize) -> (String, Vec<Column>) {
        self.names += 1;
        let alias = format!("t{}", self.names);
        let derived = match self.rng.u32(..100) {
            0..55 if depth > 0 => {
                self.defers = self.chance(60);
                let Query { sql, roles } = self.query(outer, depth - 1);
                Some(Query { sql: format!("({sql})"), roles })
            }
            55..85 => self.rng.choice(&self.ctes).cloned(),
            _ => None,
        };
        if let Some(Query { sql, roles }) = derived {
            let column = |(index, role)| Column { sql: format!("{alias}.c{index}"), role };
            return (format!("{sql} {alias}"), roles.into_iter().enumerate().map(column).collect());
        }
        let (name, columns) = self.pick(self.subject.tables);
        let bit = 1 << self.subject.tables.iter().position(|(own, _)| *own == name).unwrap();
        let column = |column: &str| {
            let (name, letter) = column.split_once(':').unwrap();
            let role = match letter {
                "f" => Role::Flag,
                "s" => Role::Status,
                "m" => Role::Measure(bit),
                "d" => Role::Denied,
                "x" => Role::Other,
                key => Role::Key(key.parse().unwrap()),
            };
            Column { sql: format!("{alias}.{name}"), role }
        };
        (format!("{name} {alias}"), columns.split(' ').map(column).collect())
    }

    /// An equality of keys, of orders if both sides have them.
    fn tie(&mut self, left: &[Column], right: &[Column]) -> String {
        for letter in ['o', 'p', 'i', 'o'] {
            let is_key = |role| role == Role::Key(letter);
            if let (Some(a), Some(b), true) =
                (self.having(left, is_key), self.having(right, is_key), self.chance(88))
            {
                let test = if self.chance(90) {
                    "="
                } else {
                    self.pick(&["IS NOT DISTINCT FROM", "<=", "<>"])
                };
                return format!("{} {test} {}", a.sql, b.sql);
            }
        }
        format!("{} = {}", self.number(left), self.number(right))
    }

    /// Each flag and status is tested with this chance, mostly in a way that keeps its rule.
    fn filters(&mut self, columns: &[Column], percent: u32) -> Vec<String> {
        let mut tests = Vec::new();
        for column in columns {
            let all = match column.role {
                Role::Flag => self.subject.flag_tests,
                Role::Status => self.subject.status_tests,
                _ => continue,
            };
            if self.chance(percent) {
                let choices = if self.chance(85) { &all[..3] } else { all };
                let test = self.pick(choices).replace('@', &column.sql);
                tests.push(match self.rng.u32(..20) {
                    0 | 1 => format!("({test} OR {} IS NULL)", self.number(columns)),
                    2 => format!("({test}) IS NOT FALSE"),
                    _ => test,
                });
            }
        }
        tests
    }

    fn subquery_test(&mut self, columns: &[Column], depth: usize) -> String {
        let (table, own) = self.table(columns, depth);
        let negation = if self.chance(40) { "NOT " } else { "" };
        let mut tests = self.filters(&own, 80);
        if let Some(flag) = self
            .having(&own, |it| it == Role::Flag)
            .filter(|_| !negation.is_empty() && self.chance(60))
        {
            let kept = self.subject.flag_tests[2].replace('@', &flag.sql);
            tests = vec![format!("NOT ({kept})")];
        }
        let is_order = |role| role == Role::Key('o');
        match (self.having(columns, is_order), self.having(&own, is_order), self.chance(50)) {
            (Some(a), Some(b), true) => format!(
                "{} {negation}IN (SELECT {} FROM {table}{})",
                a.sql,
                b.sql,
                clause("WHERE", &tests)
            ),
            _ => {
                tests.push(self.tie(columns, &own));
                format!("{negation}EXISTS (SELECT 1 FROM {table}{})", clause("WHERE", &tests))
            }
        }
    }

    fn joins(&mut self, outer: &[Column], depth: usize) -> (String, Vec<Column>) {
        let (mut from, mut columns) = self.table(&[], depth);
        for _ in 0..self.pick(&[0, 0, 0, 0, 1, 1, 1, 2]) {
            let kind = self.pick(&[
                "",
                "",
                "",
                "LEFT ",
                "LEFT ",
                "LEFT ",
                "RIGHT ",
                "FULL ",
                "SEMI ",
                "ANTI ",
                "ASOF LEFT ",
            ]);
            let is_lateral = ["", "LEFT "].contains(&kind) && outer.is_empty() && self.chance(20);
            let (table, own) =
                self.table(&if is_lateral { columns.clone() } else { Vec::new() }, depth);
            let mut tests = vec![self.tie(&columns, &own)];
            if kind.starts_with("ASOF") {
                // By a measure, which never ties.
                let measure = self
                    .having(&own, |it| matches!(it, Role::Measure(_)))
                    .filter(|_| !table.starts_with(['(', 'c']));
                tests.extend(
                    measure.map(|it| format!("{} * 300 >= {}", self.number(&columns), it.sql)),
                );
            } else {
                tests.extend(self.filters(&own, 45));
                tests.extend(self.filters(&columns, 10));
            }
            let is_lateral = is_lateral && table.starts_with('(');
            let on = if is_lateral && self.chance(70) {
                " ON true".into()
            } else {
                clause("ON", &tests)
            };
            from += &format!(" {kind}JOIN {}{table}{on}", if is_lateral { "LATERAL " } else { "" });
            columns.extend(own.into_iter().filter(|_| !["SEMI ", "ANTI "].contains(&kind)));
        }
        (from, columns)
    }

    /// With `wanted`, its columns have those roles as far as it can.
    fn block(&mut self, outer: &[Column], depth: usize, wanted: Option<&[Role]>) -> Query {
        let defers = std::mem::take(&mut self.defers);
        let (from, mut columns) = self.joins(outer, depth);
        let mut tests = self.filters(&columns, if defers { 0 } else { 88 });

        if !outer.is_empty() {
            tests.push(self.tie(outer, &columns));
        }
        if self.chance(15) {
            tests.push(self.subquery_test(&columns, depth.saturating_sub(1)));
        }
        if self.chance(12) {
            let test = self.pick(&["IS NULL", "IS NOT NULL", "= 1", "> 1"]);
            tests.push(format!("{} {test}", self.number(&columns)));
        }
        if self.chance(10) {
            let (table, own) = self.table(&[], 0);
            let mut tests = self.filters(&own, 70);
            tests.push(self.tie(&columns, &own));
            let Column { sql, role } = self.fold(&own);
            columns.push(Column {
                sql: format!("(SELECT {sql} FROM {table}{})", clause("WHERE", &tests)),
                role,
            });
        }
        let source = format!("{from}{}", clause("WHERE", &tests));
        self.defers = defers;
        let (outputs, rest) = match wanted {
            Some(roles) => {
                (roles.iter().map(|role| self.like(&columns, *role)).collect(), String::new())
            }
            None if self.chance(40) => self.grouped(&columns),
            None => self.listed(&columns),
        };

        let items: Vec<_> =
            outputs.iter().enumerate().map(|(at, it)| format!("{} AS c{at}", it.sql)).collect();
        self.defers = false;
        let (distinct, cut) = match self.rng.u32(..if defers { 70 } else { 100 }) {
            0..12 => ("DISTINCT ", ""),
            12..17 => ("DISTINCT ON (c0) ", " ORDER BY ALL"),
            17..23 => ("", " ORDER BY ALL LIMIT 1"),
            23..28 => ("", " ORDER BY ALL DESC LIMIT 3"),
            _ => ("", ""),
        };
        let sql = format!("SELECT {distinct}{} FROM {source}{rest}{cut}", items.join(", "));
        Query { sql, roles: outputs.iter().map(|column| column.role).collect() }
    }

    fn like(&mut self, columns: &[Column], role: Role) -> Column {
        let is_alike =
            |own| own == role || matches!((own, role), (Role::Measure(_), Role::Measure(_)));
        self.having(columns, is_alike).unwrap_or(Column { sql: "NULL".into(), role })
    }

    fn some(&mut self, columns: &[Column], percent: u32) -> Vec<Column> {
        let kept = columns.iter().filter(|it| match it.role {
            Role::Denied => self.chance(10),
            Role::Flag | Role::Status if self.defers && percent > 20 => true,
            _ => self.chance(percent),
        });
        let mut kept: Vec<_> = kept.cloned().collect();
        self.rng.shuffle(&mut kept);
        kept
    }

    fn fold(&mut self, columns: &[Column]) -> Column {
        match (self.having(columns, |role| matches!(role, Role::Measure(_))), self.rng.u32(..10)) {
            (Some(Column { sql, role }), 0..6) => Column { sql: format!("sum({sql})"), role },
            (Some(Column { sql, role }), 6) => {
                let tests = self.filters(columns, 90);
                let test = if tests.is_empty() { "true".into() } else { tests.join(" AND ") };
                let forms = [
                    format!("sum({sql}) FILTER (WHERE {test})"),
                    format!("sum(CASE WHEN {test} THEN {sql} END)"),
                ];
                Column { sql: self.pick(&forms), role }
            }
            (_, 7) => Column { sql: format!("max({})", self.number(columns)), role: Role::Other },
            _ => Column { sql: "count(*)".into(), role: Role::Other },
        }
    }

    fn grouped(&mut self, columns: &[Column]) -> (Vec<Column>, String) {
        let plain: Vec<_> = columns.iter().filter(|it| !it.sql.starts_with('(')).cloned().collect();
        let mut outputs = self.some(&plain, 25);
        let keys = Vec::from_iter(outputs.iter().map(|key| key.sql.as_str())).join(", ");
        let mut rest = match self.rng.u32(..10) {
            _ if keys.is_empty() => String::new(),
            0 => format!(" GROUP BY ROLLUP ({keys})"),
            1 => format!(" GROUP BY GROUPING SETS (({keys}), ({}))", outputs[0].sql),
            _ => format!(" GROUP BY {keys}"),
        };
        rest += &clause("HAVING", &self.filters(&outputs, 50));
        outputs.push(self.fold(columns));
        (outputs, rest)
    }

    fn listed(&mut self, columns: &[Column]) -> (Vec<Column>, String) {
        let mut outputs = self.some(columns, 60);
        outputs.push(self.pick(&columns[..1]));
        let partition =
            Vec::from_iter(self.some(columns, 20).into_iter().map(|it| it.sql)).join(", ");
        let partition =
            if partition.is_empty() { partition } else { format!("PARTITION BY {partition}") };
        let everything = Vec::from_iter(columns.iter().map(|it| it.sql.as_str())).join(", ");
        let mut tests = Vec::new();
        match self.rng.u32(..if self.defers { 45 } else { 100 }) {
            0..10 => outputs.push(Column {
                sql: format!("{} OVER ({partition})", self.fold(columns).sql),
                role: Role::Other,
            }),
            10..16 => {
                tests.push(format!("row_number() OVER ({partition} ORDER BY {everything}) = 1"))
            }
            16..20 => tests
                .push(format!("rank() OVER ({partition} ORDER BY {}) <= 1", self.number(columns))),
            20..26 => {
                let (a, b) = (self.pick(columns), self.pick(columns));
                outputs.extend(
                    (a.role == b.role && matches!(a.role, Role::Key(_)))
                        .then(|| Column { sql: format!("coalesce({}, {})", a.sql, b.sql), ..a }),
                );
            }
            _ => {}
        }
        if !tests.is_empty() {
            tests.extend(self.filters(columns, 30));
        }
        (outputs, clause("QUALIFY", &tests))
    }
}

fn clause(keyword: &str, tests: &[String]) -> String {
    if tests.is_empty() { String::new() } else { format!(" {keyword} {}", tests.join(" AND ")) }
}
