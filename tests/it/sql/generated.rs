//! Seeded random statements. `WREN_TEST_SCALE=100` tries a hundred times as many.

use fastrand::Rng;
use wren::sql::{self, ErrorKind};

use super::differential::{all_statements, compare};
use super::{TABLES, World};

const NUMBERS: &str = "
    CREATE TABLE t AS FROM (VALUES (1, 2), (2, 2), (3, NULL), (NULL, 1), (1, 2)) v(a, b);
    CREATE TABLE u AS FROM (VALUES (1, 3), (1, 0), (4, 2), (NULL, NULL)) v(a, c);
    CREATE TABLE v AS FROM (VALUES (2, 3), (0, 1), (1, NULL)) v(b, c);";

/// There are few names, so that they often hide each other.
const COLUMNS: [&str; 5] = ["a", "b", "c", "n", "m"];
const ALIASES: [&str; 6] = ["t", "u", "v", "p", "q", "r"];

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("WREN_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// Compares each statement that DuckDB runs, and wants that to be at least one in `rarity`.
fn agree(count: u64, rarity: usize, generate: impl Fn(Rng) -> String) {
    let mut world = World::mirroring(NUMBERS, &[]);
    let (mut compared, mut faults) = (0, Vec::new());
    for seed in seeds(count) {
        let text = generate(Rng::with_seed(seed));
        let Ok(theirs) = world.direct(&text) else { continue };
        if let Err(ErrorKind::Unsupported(what)) = world.plan(&text).map_err(|error| error.kind)
            && (what.contains("outer query") || what.contains("window") || what.contains("`~`"))
        {
            continue;
        }
        compared += 1;
        faults.extend(
            compare(&mut world, &text, theirs)
                .err()
                .map(|fault| format!("{text}\n    {fault:.300}")),
        );
    }
    faults.sort_by_key(String::len);
    println!("compared {compared} of {}", seeds(count).end);
    assert!(
        faults.is_empty(),
        "{} differ:\n{}",
        faults.len(),
        faults[..faults.len().min(25)].join("\n")
    );
    assert!(compared * rarity >= seeds(count).count());
}

#[test]
fn queries_give_the_engines_rows_and_names() {
    agree(400, 3, |rng| {
        let tables = [("t", ["a", "b"]), ("u", ["a", "c"]), ("v", ["b", "c"])];
        let tables =
            tables.map(|(name, columns)| Table { name, columns: columns.to_vec() }).to_vec();
        let mut writer = Writer { rng, tables, unread: None };
        let width = writer.rng.usize(1..4);
        writer.query(&[], width, 2).0
    });
}

#[test]
fn operators_bind_as_they_do_in_the_engine() {
    const PREFIXES: [&str; 5] = ["- ", "+ ", "~ ", "NOT ", "@ "];
    const OPERANDS: [&str; 8] = ["a", "b", "a", "1", "2", "3", "'1'", "NULL"];
    const SUFFIXES: &str = "::INT,::BOOL,::TEXT, IS NULL, IS NOT NULL, ISNULL, NOTNULL, NOT NULL, IS TRUE, IS NOT FALSE, IN (1), NOT IN (2), IN [1], COLLATE nocase";
    const INFIXES: &str = "+,-,*,/,//,%,^,**,&,|,<<,>>,||,=,==,<>,<,>=,AND,OR,IS DISTINCT FROM,\
        IS NOT DISTINCT FROM,BETWEEN 1 AND,NOT BETWEEN a + 1 AND,LIKE,NOT ILIKE,SIMILAR TO,GLOB,~,!~~,^@,->>,\
        = ANY (SELECT 1) AND,< ALL ([2]) =,>= ANY ([1]) IS DISTINCT FROM";
    agree(1_500, 6, |mut rng| {
        let mut text = "SELECT (".to_owned();
        for left in (0..rng.usize(2..5)).rev() {
            text += rng.choice(PREFIXES).filter(|_| rng.u8(..5) == 0).unwrap_or_default();
            text += rng.choice(OPERANDS).unwrap();
            while rng.u8(..5) == 0 {
                text += rng.choice(Vec::from_iter(SUFFIXES.split(','))).unwrap();
            }
            if left > 0 {
                text += &format!(" {} ", rng.choice(Vec::from_iter(INFIXES.split(','))).unwrap());
            }
        }
        text + ") FROM t"
    });
}

#[test]
fn damaged_statements_are_refused_or_bound_without_a_panic() {
    let world = World::mirroring(TABLES, &[]);
    let token = regex::Regex::new(r"\w+|'[^']*'|::|\S").unwrap();
    let tokens = |text| Vec::from_iter(token.find_iter(text).map(|found| found.as_str()));
    let statements: Vec<_> = all_statements().into_iter().map(tokens).collect();
    let mut bound = 0;
    for seed in seeds(10_000) {
        let mut rng = Rng::with_seed(seed);
        let mut words = rng.choice(&statements).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            let (here, there) = (rng.usize(..words.len()), rng.usize(..words.len()));
            let other = rng.choice(&statements).unwrap();
            let start = rng.usize(..other.len());
            match rng.u8(..6) {
                0 | 1 if words.len() > 1 => drop(words.remove(here)),
                2 => words.swap(here, there),
                3 => words.truncate(here + 1),
                4 => words.insert(here, other[start]),
                _ => drop(words.splice(here..=here, other[start..].iter().take(5).copied())),
            }
        }
        let text = words.join(" ");
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| match world.plan(&text) {
                Ok(plan) => {
                    bound += usize::from(!sql::print(&world.catalog, &plan, Some(1)).is_empty())
                }
                Err(error) => assert!(error.span.is_none_or(|span| text.get(span).is_some())),
            }));
        assert!(outcome.is_ok(), "{text}");
    }
    assert!(bound > 200, "{bound}");
}

#[derive(Clone)]
struct Table {
    name: &'static str,
    columns: Vec<&'static str>,
}

/// Writes queries over whole numbers, whose rows do not depend on the order of evaluation.
struct Writer {
    rng: Rng,
    /// The tables and the CTEs in scope.
    tables: Vec<Table>,
    /// A CTE that must be read next, since DuckDB overlooks the faults of an unused one.
    unread: Option<Table>,
}

impl Writer {
    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        self.rng.choice(words).unwrap()
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    /// `outer` holds the ways to name the columns of enclosing blocks.
    fn query(&mut self, outer: &[String], width: usize, depth: u8) -> (String, Vec<&'static str>) {
        let visible = self.tables.clone();
        let mut text = String::new();
        if depth > 0 && self.one_in(5) {
            let (name, (body, columns)) = (self.pick(&ALIASES), self.query(&[], 2, depth - 1));
            text = format!("WITH {name} AS ({body}) ");
            self.tables.retain(|table| table.name != name);
            self.tables.push(Table { name, columns });
            self.unread = self.tables.last().cloned();
        }
        let is_set = self.one_in(6);
        let (block, names) = self.block(outer, width, depth, !is_set);
        text += &block;
        if is_set {
            for _ in 0..self.rng.usize(1..3) {
                let op = self.pick(&[
                    "UNION",
                    "UNION ALL",
                    "UNION ALL",
                    "EXCEPT",
                    "INTERSECT",
                    "EXCEPT ALL",
                ]);
                text += &format!(
                    " {op} {}",
                    self.block(outer, width, depth.saturating_sub(1), false).0
                );
            }
            text += self.pick(&["", "", " ORDER BY ALL LIMIT 3"]);
        }
        self.tables = visible;
        (text, names)
    }

    fn block(
        &mut self,
        outer: &[String],
        width: usize,
        depth: u8,
        may_sort: bool,
    ) -> (String, Vec<&'static str>) {
        let (from, tables) = self.from(outer, depth);
        let own = self.references(&tables);
        let mut scope = [own.as_slice(), &own, outer].concat();
        let is_grouped = self.one_in(3);
        // To DuckDB, one key that is spelt in two ways is two keys of a grouping set.
        let sets = self.pick(&["", "", "ROLLUP", "CUBE"]);
        let (mut items, mut names, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        for position in 1..=width {
            let name = self.pick(&COLUMNS);
            let value = if is_grouped && self.rng.bool() {
                self.aggregate(&own)
            } else if !is_grouped && self.one_in(8) {
                self.window(&own)
            } else {
                let value = self.value(&scope, depth);
                let key = [position.to_string(), name.to_owned(), format!("({value})")];
                let forms =
                    if sets.is_empty() { 2 + usize::from(value.parse::<u8>().is_err()) } else { 1 };
                keys.extend(self.rng.choice(&key[..forms]).cloned());
                scope.extend(self.rng.bool().then(|| name.to_owned()));
                value
            };
            items.push(format!("{value} AS {name}"));
            names.push(name);
        }
        if let [only] = tables.as_slice()
            && only.columns.len() == width
            && !is_grouped
            && self.rng.bool()
        {
            (items, names, scope) = (vec!["*".to_owned()], only.columns.clone(), own.clone());
        }

        let select =
            format!("SELECT {}{}", self.pick(&["", "", "", "DISTINCT "]), items.join(", "));
        let mut text = if self.one_in(8) {
            format!("FROM {from} {select}")
        } else {
            format!("{select} FROM {from}")
        };
        if self.rng.bool() {
            text += &format!(" WHERE {}", self.condition(&scope, depth));
        }
        if is_grouped && self.one_in(4) {
            text += " GROUP BY ALL";
        } else if is_grouped {
            if !keys.is_empty() {
                let keys = keys.join(", ");
                text += &match sets {
                    "" => format!(" GROUP BY {keys}"),
                    sets => format!(" GROUP BY {sets} ({keys})"),
                };
            }
            if self.rng.bool() {
                let subjects = [self.aggregate(&own), self.pick(&names).to_owned()];
                text += &format!(" HAVING {}", self.condition(&subjects, depth.min(1)));
            }
        } else if self.one_in(8) {
            text += &format!(" QUALIFY {} < 3", self.window(&scope));
        }
        if may_sort && self.one_in(4) {
            let by_value = !is_grouped && !select.contains("DISTINCT") && self.rng.bool();
            let first = if by_value {
                self.column(&scope) + self.pick(&["", " + 0"])
            } else {
                self.pick(&names).to_owned()
            };
            let rest = Vec::from_iter((1..=width).map(|position| position.to_string())).join(", ");
            text += &format!(
                " ORDER BY {first}{}, {rest} LIMIT 2",
                self.pick(&["", " DESC", " NULLS FIRST"])
            );
        }
        (text, names)
    }

    fn from(&mut self, outer: &[String], depth: u8) -> (String, Vec<Table>) {
        let (mut text, first) = self.table(outer, &[], depth);
        let mut tables = vec![first];
        while tables.len() < 3 && self.one_in(3) {
            let kind = self.pick(&[
                ",",
                "CROSS JOIN",
                "JOIN",
                "JOIN",
                "LEFT JOIN",
                "LEFT JOIN",
                "RIGHT JOIN",
                "FULL JOIN",
                "SEMI JOIN",
                "ANTI JOIN",
            ]);
            let is_cross = matches!(kind, "," | "CROSS JOIN");
            let lateral = if is_cross { self.references(&tables) } else { Vec::new() };
            let (right, table) = self.table(&lateral, &tables, depth);
            text += &format!(" {kind} {right}");
            let shared = table.columns.iter().find(|name| tables[0].columns.contains(name));
            match shared.filter(|_| self.rng.bool()) {
                _ if is_cross => {}
                Some(name) => text += &format!(" USING ({name})"),
                None => {
                    let left = self.references(&tables);
                    let test = self.pick(&["=", "=", "<"]);
                    text += &format!(
                        " ON {} {test} {}.{}",
                        self.column(&left),
                        table.name,
                        table.columns[0]
                    );
                }
            }
            if !matches!(kind, "SEMI JOIN" | "ANTI JOIN") {
                tables.push(table);
            }
        }
        (text, tables)
    }

    fn table(&mut self, outer: &[String], taken: &[Table], depth: u8) -> (String, Table) {
        let free = ALIASES.into_iter().filter(|name| taken.iter().all(|table| table.name != *name));
        let name = self.pick(&Vec::from_iter(free));
        let (text, columns) = if let Some(cte) = self.unread.take() {
            (cte.name.to_owned(), cte.columns)
        } else if depth > 0 && self.one_in(3) {
            let width = self.rng.usize(1..4);
            let (query, columns) = self.query(outer, width, depth - 1);
            (format!("({query})"), columns)
        } else {
            let table = self.rng.choice(&self.tables).unwrap();
            (table.name.to_owned(), table.columns.clone())
        };
        (format!("{text} {name}"), Table { name, columns })
    }

    /// A name that two tables have is seldom left bare, since it is ambiguous unless merged.
    fn references(&mut self, tables: &[Table]) -> Vec<String> {
        let mut names = Vec::new();
        for (table, column) in tables.iter().flat_map(|t| t.columns.iter().map(move |c| (t, c))) {
            names.push(format!("{}.{column}", table.name));
            if tables.iter().filter(|any| any.columns.contains(column)).count() == 1
                || self.one_in(4)
            {
                names.push((*column).to_owned());
            }
        }
        names
    }

    fn column(&mut self, scope: &[String]) -> String {
        self.rng.choice(scope).unwrap().clone()
    }

    fn aggregate(&mut self, own: &[String]) -> String {
        let (one, other) = (self.column(own), self.column(own));
        match self.rng.u8(..5) {
            0 => "count(*)".to_owned(),
            1 => format!("count(DISTINCT {one})"),
            2 => format!("sum({one}) FILTER (WHERE {other} > 1)"),
            _ => format!("{}({one} + {other})", self.pick(&["sum", "min", "max"])),
        }
    }

    fn window(&mut self, scope: &[String]) -> String {
        let call = if self.rng.bool() { "rank()".to_owned() } else { self.aggregate(scope) };
        format!("{call} OVER (PARTITION BY {} ORDER BY {})", self.column(scope), self.column(scope))
    }

    fn value(&mut self, scope: &[String], depth: u8) -> String {
        match self.rng.u8(..12) {
            0 => self.rng.u8(..4).to_string(),
            1..=3 => format!(
                "{} {} {}",
                self.column(scope),
                self.pick(&["+", "-", "*"]),
                self.value(scope, depth)
            ),
            4 => format!("coalesce({}, {})", self.column(scope), self.value(scope, depth)),
            5 => format!(
                "CASE WHEN {} THEN {} END",
                self.condition(scope, depth),
                self.column(scope)
            ),
            6 if depth > 0 => {
                format!("(SELECT max(z) FROM ({}) s(z))", self.query(scope, 1, depth - 1).0)
            }
            _ => self.column(scope),
        }
    }

    fn condition(&mut self, scope: &[String], depth: u8) -> String {
        let (column, not) = (self.column(scope), self.pick(&["", "NOT "]));
        match self.rng.u8(..9) {
            0 => format!("{column} IS {not}NULL"),
            1 => format!(
                "{not}{} {} {}",
                self.condition(scope, 0),
                self.pick(&["AND", "OR"]),
                self.condition(scope, depth)
            ),
            2 if depth > 0 => format!("{not}EXISTS ({})", self.query(scope, 2, depth - 1).0),
            3 if depth > 0 => {
                let test = self.pick(&["IN", "NOT IN", "> ANY", "<= ALL"]);
                format!("{column} {test} ({})", self.query(scope, 1, depth - 1).0)
            }
            _ => format!(
                "{column} {} {}",
                self.pick(&["=", "<>", "<=", ">=", ">"]),
                self.value(scope, 0)
            ),
        }
    }
}
