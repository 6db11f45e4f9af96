//! `OVER` clauses, with named windows written out.

use sqlparser::ast;

use super::Binder;
use crate::sql::parse::INTERNAL;
use crate::sql::plan::{Expr, Frame, Window};
use crate::sql::{Error, Result, TokenId};

impl<'a> Binder<'a> {
    pub(super) fn window(&mut self, window: &'a ast::WindowType) -> Result<Window> {
        match window {
            ast::WindowType::NamedWindow(name) => self.named_window(name),
            ast::WindowType::WindowSpec(spec) => self.window_spec(spec),
        }
    }

    fn named_window(&mut self, name: &ast::Ident) -> Result<Window> {
        let mut windows = self.context.frame.windows.iter();
        let Some(found) = windows.find(|own| own.0.value.eq_ignore_ascii_case(&name.value)) else {
            let error = Error::invalid(format!("no window is named `{}`", name.value));
            return Err(error.at(self.span(name)));
        };
        // The depth limit ends a window that is defined in terms of itself.
        self.deeper(1, |binder| match &found.1 {
            ast::NamedWindowExpr::NamedWindow(other) => binder.named_window(other),
            ast::NamedWindowExpr::WindowSpec(spec) => binder.window_spec(spec),
        })
    }

    fn window_spec(&mut self, spec: &'a ast::WindowSpec) -> Result<Window> {
        let ast::WindowSpec { window_name, partition_by, order_by, window_frame } = spec;
        let mut window =
            match window_name.as_ref().filter(|name| name.quote_style != Some(INTERNAL)) {
                Some(base) => self.named_window(base)?,
                None => Window::default(),
            };
        if window.frame.is_some()
            || !window.partition.is_empty() && !partition_by.is_empty()
            || !window.order.is_empty() && !order_by.is_empty()
        {
            return Err(Error::invalid(
                "a window cannot replace a part of the one that it extends",
            ));
        }
        window.partition.extend(self.exprs(partition_by)?);
        window.order.extend(self.sorts(order_by)?);

        let token = window_name.as_ref().and_then(|name| TokenId::of(name.span));
        let exclude = token.and_then(|token| self.context.statement?.extras.exclusion(token));
        let Some(ast::WindowFrame { units, start_bound, end_bound }) = window_frame else {
            return if exclude.is_some() {
                Err(Error::invalid("`EXCLUDE` needs a frame"))
            } else {
                Ok(window)
            };
        };
        let units = match units {
            ast::WindowFrameUnits::Rows => "ROWS",
            ast::WindowFrameUnits::Range => "RANGE",
            ast::WindowFrameUnits::Groups => "GROUPS",
        };
        let bounds = [self.bound(Some(start_bound))?, self.bound(end_bound.as_ref())?];
        window.frame = Some(Box::new(Frame { units, bounds, exclude }));
        Ok(window)
    }

    fn bound(
        &mut self,
        bound: Option<&'a ast::WindowFrameBound>,
    ) -> Result<(Option<Expr>, &'static str)> {
        use ast::WindowFrameBound::{CurrentRow, Following, Preceding};
        Ok(match bound {
            None | Some(CurrentRow) => (None, "CURRENT ROW"),
            Some(Preceding(None)) => (None, "UNBOUNDED PRECEDING"),
            Some(Following(None)) => (None, "UNBOUNDED FOLLOWING"),
            Some(Preceding(Some(offset))) => (Some(self.expr(offset)?), "PRECEDING"),
            Some(Following(Some(offset))) => (Some(self.expr(offset)?), "FOLLOWING"),
        })
    }
}
