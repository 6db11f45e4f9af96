//! Statuses that a caller chose in place of a rule's own.

use std::collections::BTreeMap;

use super::{Kind, Rules};
use crate::project::{Name, Project, Scalar};

/// Members of each rule's domain, by the rule's id.
pub type Scopes = BTreeMap<Name, Vec<Scalar>>;

impl Rules {
    /// Only a rule that is `overridable_by_caller` takes its scope.
    #[must_use]
    pub fn within(mut self, project: &Project, scopes: &Scopes) -> Self {
        for (rule, kind) in project.rules.iter().zip(&mut self.kinds) {
            if let (Kind::SaleStatuses(statuses), Some(scope)) = (kind, scopes.get(&rule.id))
                && statuses.overridable_by_caller
            {
                statuses.values.clone_from(scope);
            }
        }
        self
    }
}
