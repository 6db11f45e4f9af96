//! `wren audit log --by`: requests counted under each name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use crate::audit::{Error, Listed, Request, qualified};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Grouping {
    Caller,
    Decision,
    /// Each rule broken or set aside
    Rule,
    /// Each column read or denied
    Column,
    Day,
}

pub struct Group {
    name: String,
    requests: u64,
    delivered: u64,
    first: Timestamp,
    last: Timestamp,
}

impl Grouping {
    pub fn name(self) -> &'static str {
        match self {
            Self::Caller => "caller",
            Self::Decision => "decision",
            Self::Rule => "rule",
            Self::Column => "column",
            Self::Day => "day",
        }
    }

    /// Days come in order, and other groups largest first.
    pub fn count(
        self,
        found: impl Iterator<Item = Result<Listed, Error>>,
    ) -> Result<Vec<Group>, Error> {
        let mut groups = BTreeMap::new();
        for listed in found {
            let listed = listed?;
            // A count that silently left it out would pass for the whole.
            let time = listed.time.ok_or(Error::Unreadable { seq: listed.seq })?;
            let Some(facts) = &listed.facts else { continue };
            for name in self.names(facts, time) {
                let group = groups.entry(name).or_insert_with_key(|name| Group {
                    name: name.clone(),
                    requests: 0,
                    delivered: 0,
                    first: time,
                    last: time,
                });
                group.requests += 1;
                group.delivered += u64::from(facts.delivered());
                (group.first, group.last) = (group.first.min(time), group.last.max(time));
            }
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        if self != Self::Day {
            groups.sort_by_key(|group| Reverse(group.requests));
        }
        Ok(groups)
    }

    fn names(self, facts: &Request, time: Timestamp) -> BTreeSet<String> {
        match self {
            Self::Caller => [facts.caller.id.clone()].into(),
            Self::Decision => [facts.decision.name().into()].into(),
            Self::Rule => facts.rules_broken().map(String::from).collect(),
            Self::Column => {
                qualified(&facts.columns_read).chain(qualified(&facts.columns_denied)).collect()
            }
            Self::Day => [time.strftime("%Y-%m-%d").to_string()].into(),
        }
    }
}

impl Group {
    pub fn values(&self) -> [Value; 5] {
        let [first, last] = [self.first, self.last].map(|time| format!("{time:.0}").into());
        [self.name.as_str().into(), self.requests.into(), self.delivered.into(), first, last]
    }
}
