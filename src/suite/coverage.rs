//! Which of a project's guards the cases exercise.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::case::{names_policy, rule_id};
use super::{Expect, Panel, Tested};
use crate::gateway::Ruling;
use crate::project::Faults;

#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Coverage(pub Vec<Guard>);

/// Something that can refuse a statement.
#[derive(Clone, Debug, Serialize)]
pub struct Guard {
    pub kind: GuardKind,
    pub name: String,
    pub exercise: Exercise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GuardKind {
    Rule,
    DeniedColumn,
    Policy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Exercise {
    /// It decides no case.
    #[default]
    None,
    /// It takes part in a verdict, but the case would pass without it.
    Incidental,
    /// A case rests on it.
    Decisive,
}

impl Coverage {
    /// Only the cases that passed count.
    pub fn of(panel: &mut Panel, tested: &[Tested<'_>]) -> Result<Self, Faults> {
        let policies = panel.policy_ids()?;
        let (project, lineage) = (panel.checker().catalog().project(), panel.checker().lineage());
        let columns = project.denied_columns.iter().map(|it| (*it, project.column_name(*it)));
        let columns: BTreeMap<_, _> = columns.collect();

        let mut best = HashMap::<_, Exercise>::default();
        let mut note = |kind, name, is_decisive| {
            let exercise = if is_decisive { Exercise::Decisive } else { Exercise::Incidental };
            best.entry((kind, name)).and_modify(|it| *it = exercise.max(*it)).or_insert(exercise);
        };
        let (denied_by, mut causes) = (lineage.denied_by(project), HashMap::default());
        for Tested { case, verdict, .. } in tested.iter().filter(|it| it.failure.is_none()) {
            for id in verdict.rules.iter().map(|label| rule_id(label)) {
                let is_named = case.rules.iter().any(|label| rule_id(label) == id);
                let is_alone = verdict.rules.len() == 1 && case.expect != Expect::Allow;
                note(GuardKind::Rule, id, is_named || is_alone);
            }
            let mut behind = Vec::new();
            for &read in &verdict.denied {
                let find = || {
                    let declared = denied_by(read).into_iter();
                    Vec::from_iter(declared.filter_map(|it| columns.get(&it)))
                };
                behind.extend(causes.entry(read).or_insert_with(find).iter().copied());
            }
            for name in &behind {
                let is_named = case.denied_columns.iter().any(|it| it.eq_ignore_ascii_case(name));
                let is_alone = behind.iter().all(|other| other == name);
                note(GuardKind::DeniedColumn, name.as_str(), is_named || is_alone);
            }
            for id in verdict.policies.iter() {
                if verdict.is_denied_by_policy() {
                    let is_named = case.policies.iter().any(|name| names_policy(name, id));
                    note(GuardKind::Policy, id.as_str(), is_named || verdict.policies.len() == 1);
                } else if verdict.ruling != Ruling::Denied {
                    note(GuardKind::Policy, id.as_str(), true);
                }
            }
        }

        let rules = project.rules.iter().map(|rule| (GuardKind::Rule, rule.id.as_str()));
        let columns = columns.values().map(|name| (GuardKind::DeniedColumn, name.as_str()));
        let policies = policies.iter().map(|id| (GuardKind::Policy, id.as_str()));
        let guards = rules.chain(columns).chain(policies).map(|(kind, name)| Guard {
            kind,
            name: name.to_owned(),
            exercise: best.get(&(kind, name)).copied().unwrap_or_default(),
        });
        Ok(Self(guards.collect()))
    }

    /// The guards that no case rests on.
    pub fn gaps(&self) -> impl Iterator<Item = &Guard> {
        self.0.iter().filter(|guard| guard.exercise != Exercise::Decisive)
    }
}
