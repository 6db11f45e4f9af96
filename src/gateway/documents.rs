//! What a caller is told about the project. Like rows, it leaves only in a recorded reply.

use super::{Refusal, Task};
use crate::context::Context;
use crate::policy::Documents;
use crate::project::Project;

impl<'a> Task<'a> {
    /// The project as this caller may see it, if the caller may see the `needed` documents at all.
    pub fn context(&mut self, needed: Documents) -> Result<&'a Context, Refusal> {
        let caller = self.admitted.caller();
        let decision = needed.decide(&caller.access);
        if !decision.allowed {
            self.trace.policies = decision.policies;
            return Err(Refusal::by_policy("the policy does not let you see this"));
        }
        Ok(caller.context())
    }

    /// Unfiltered.
    pub fn project(&self) -> &'a Project {
        self.catalog().project()
    }

    pub fn catalog(&self) -> &'a crate::sql::Catalog {
        self.admitted.checker().catalog()
    }
}
