//! The functions that a statement may call, and what the proofs may assume about each.
//!
//! A name that is not listed is refused. A trait that is `false` promises nothing.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::Dialect;

/// How a function consumes rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Scalar,
    /// Also callable with `OVER`.
    Aggregate,
    /// Callable only with `OVER`.
    Window,
}

/// What holds for every overload of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Traits {
    pub kind: Kind,
    /// A scalar whose result is NULL whenever any argument is.
    pub null_on_null: bool,
    /// An aggregate whose result does not change when rows are repeated. The top-n forms, such as
    /// `max(x, 3)`, are the exception: ask [`Traits::for_call`].
    pub ignores_duplicates: bool,
    /// An aggregate on which a row has no effect if its first argument is NULL.
    pub ignores_nulls: bool,
    /// Two calls with the same arguments may differ within one statement.
    pub volatile: bool,
    /// The second argument names an aggregate to call, which must itself be allowed.
    pub names_function: bool,
    /// Like `unnest`, it turns one row into any number of rows.
    pub returns_set: bool,
    /// The number of arguments with which this aggregate returns its top n values as a list.
    top_n_arguments: Option<u8>,
}

impl Traits {
    /// A function of which only the kind is known.
    pub const fn opaque(kind: Kind) -> Self {
        Self {
            kind,
            null_on_null: false,
            ignores_duplicates: false,
            ignores_nulls: false,
            volatile: false,
            names_function: false,
            returns_set: false,
            top_n_arguments: None,
        }
    }

    /// The traits of a call with this many arguments.
    pub fn for_call(mut self, arguments: usize) -> Self {
        if self.top_n_arguments.is_some_and(|top_n| arguments >= usize::from(top_n)) {
            self.ignores_duplicates = false;
            self.ignores_nulls = false;
        }
        self
    }

    /// Reads a heading of the table. Anything unknown, `forbidden` included, allows nothing.
    fn from_heading(heading: &str) -> Option<Self> {
        let mut words = heading.split(' ');
        let mut traits = Self::opaque(match words.next()? {
            "scalar" => Kind::Scalar,
            "aggregate" => Kind::Aggregate,
            "window" => Kind::Window,
            _ => return None,
        });
        for word in words {
            match word {
                "null_on_null" => traits.null_on_null = true,
                "ignores_duplicates" => traits.ignores_duplicates = true,
                "ignores_nulls" => traits.ignores_nulls = true,
                "volatile" => traits.volatile = true,
                "names_function" => traits.names_function = true,
                "returns_set" => traits.returns_set = true,
                _ => traits.top_n_arguments = Some(word.strip_prefix("top_n=")?.parse().ok()?),
            }
        }
        Some(traits)
    }
}

/// Each classified name, with its traits if it is allowed.
type Table = HashMap<&'static str, Option<Traits>>;

static DUCKDB: LazyLock<Table> = LazyLock::new(|| read_table(include_str!("duckdb.txt")));
static POSTGRES: LazyLock<Table> = LazyLock::new(|| read_table(include_str!("postgres.txt")));
static TRINO: LazyLock<Table> = LazyLock::new(|| read_table(include_str!("trino.txt")));

impl Dialect {
    /// The traits of a built-in function, or `None` if it is unknown or forbidden.
    pub fn function(self, lower_case_name: &str) -> Option<Traits> {
        *self.table().get(lower_case_name)?
    }

    /// Whether the engine has this function, and it is kept from callers on purpose.
    pub fn forbids(self, lower_case_name: &str) -> bool {
        match self.table().get(lower_case_name) {
            Some(traits) => traits.is_none(),
            None => self == Self::Postgres && lower_case_name.starts_with("pg_"),
        }
    }

    /// Every allowed function, in no particular order.
    pub fn functions(self) -> impl Iterator<Item = (&'static str, Traits)> {
        self.table().iter().filter_map(|(name, traits)| Some((*name, (*traits)?)))
    }

    /// The default output columns of an allowed table function. Those of Trino's `UNNEST` depend
    /// on its arguments' types, so the caller must list them.
    pub fn table_function(self, lower_case_name: &str) -> Option<Vec<&str>> {
        Some(match (self, lower_case_name) {
            (Self::DuckDb, "range" | "generate_series" | "unnest") => vec![lower_case_name],
            (Self::DuckDb, "json_each" | "json_tree") => {
                vec!["key", "value", "type", "atom", "id", "parent", "fullkey", "path"]
            }
            (Self::Postgres, name) if self.function(name)?.returns_set => match name {
                _ if name.contains("_each") => vec!["key", "value"],
                _ if name.contains("_array_elements") => vec!["value"],
                _ => vec![name],
            },
            (Self::Trino, "unnest") => Vec::new(),
            _ => return None,
        })
    }

    fn table(self) -> &'static Table {
        match self {
            Self::DuckDb => &DUCKDB,
            Self::Postgres => &POSTGRES,
            Self::Trino => &TRINO,
        }
    }
}

fn read_table(text: &'static str) -> Table {
    let mut table = Table::default();
    let mut traits = None;
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        match line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            Some(heading) => traits = Traits::from_heading(heading),
            None => table.extend(line.split_ascii_whitespace().map(|name| (name, traits))),
        }
    }
    table
}
