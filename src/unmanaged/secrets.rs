//! What a permitted statement can still touch, through the project's own definitions, that its
//! caller may not see.

use foldhash::HashSet;
use smol_str::StrExt;

use crate::lineage::Lineage;
use crate::project::{ColumnRef, ModelSource, Name};
use crate::sql::{self, Catalog, Dialect, Plan};

/// Stands for a name that is withheld.
const REDACTED: &str = "\"<hidden>\"";

pub(super) struct Secrets {
    dialect: Dialect,
    /// In lower case.
    names: HashSet<Name>,
    /// Whether a row access rule keeps rows back.
    rows: bool,
}

impl Secrets {
    pub fn of(catalog: &Catalog, lineage: &Lineage, plan: &Plan) -> Self {
        let project = catalog.project();
        let is_secret = |column: ColumnRef| project[column].hidden || lineage.is_denied(column);
        let spellings = |column: ColumnRef| {
            let names = catalog.source_column(column).into_iter().chain([&project[column].name]);
            names.map(|name| name.to_lowercase_smolstr())
        };
        let (mut secrets, mut public) = (
            Self { dialect: catalog.dialect(), names: HashSet::default(), rows: false },
            Vec::new(),
        );
        for read in plan.all_reads() {
            let column = |&column: &usize| ColumnRef { model: read.model, column };
            let printed = read.printed.iter().filter(|index| **index < read.width).map(column);
            let (secret, shown): (Vec<_>, Vec<_>) = printed.partition(|it| is_secret(*it));
            secrets.names.extend(secret.into_iter().flat_map(spellings));
            public.extend(shown.into_iter().map(|it| project[it].name.to_lowercase_smolstr()));
            secrets.rows |= read.guard.is_some();

            // Its text goes to the database whole, and may name any column of any table.
            if let ModelSource::Sql(text) = &project[read.model].source {
                let words: HashSet<_> = sql::words(secrets.dialect, text)
                    .iter()
                    .map(|word| word.name.to_lowercase_smolstr())
                    .collect();
                let named = project.columns().filter(|it| is_secret(*it)).flat_map(spellings);
                secrets.names.extend(named.filter(|name| words.contains(name)));
            }
        }
        public.iter().for_each(|name| _ = secrets.names.remove(name));
        secrets
    }

    pub fn exist(&self) -> bool {
        self.rows || !self.names.is_empty()
    }

    pub fn redact(&self, mut text: String) -> String {
        if !self.names.is_empty() {
            let is_secret =
                |word: &sql::Word| self.names.contains(&word.name.to_lowercase_smolstr());
            for word in sql::words(self.dialect, &text).into_iter().rev().filter(is_secret) {
                text.replace_range(word.bytes, REDACTED);
            }
        }
        text
    }
}
