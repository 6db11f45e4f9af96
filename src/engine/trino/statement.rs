//! One statement, from its first page to its last, or to its cancellation.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use url::Url;

use super::client::Client;
use super::errors::Report;
use super::values::{Column, Kind};
use crate::engine::causes::UNREACHABLE;
use crate::engine::json::malformed;
use crate::engine::rows::RowWriter;
use crate::engine::watchdog::Watch;
use crate::engine::{Driver, EngineError, ErrorClass, Inquiry, Query, Rows, Sink, require_query};
use crate::project::Trino;

pub struct Coordinator {
    server: Trino,
    client: Mutex<Option<Arc<Client>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a> {
    /// Every page has it, which tells one from any other JSON.
    #[serde(rename = "id")]
    _id: &'a str,
    next_uri: Option<String>,
    #[serde(borrow)]
    columns: Option<&'a RawValue>,
    #[serde(borrow)]
    data: Option<Vec<Vec<&'a RawValue>>>,
    error: Option<Report>,
}

/// Cancels the statement unless it has given its last page.
struct Running<'a> {
    client: &'a Client,
    next: Option<Url>,
}

impl Coordinator {
    pub fn new(server: Trino) -> Self {
        Self { server, client: Mutex::default() }
    }

    fn client(&self) -> Result<Arc<Client>, EngineError> {
        let mut slot = self.client.lock();
        let client =
            slot.take().map_or_else(|| Client::new(self.server.clone()).map(Arc::new), Ok)?;
        Ok(Arc::clone(slot.insert(client)))
    }
}

impl Driver for Coordinator {
    fn open(&self) -> Result<(), EngineError> {
        self.client().map(drop)
    }

    fn inquiry_sql(&self, inquiry: Inquiry<'_>) -> String {
        super::catalogue::sql(inquiry, &self.server)
    }

    fn run(
        &self,
        query: Query<'_>,
        mut sink: Option<&mut Sink<'_>>,
        watch: &Watch<'_>,
    ) -> Result<Rows, EngineError> {
        require_query(query.sql)?;
        let (client, check) = (self.client()?, &|| watch.check());
        let mut body = client.submit(query.sql, query.caller, watch.time_left(), check)?;
        let mut running = Running { client: &client, next: None };
        let mut result: Option<(RowWriter<'_, '_>, Vec<Kind>)> = None;
        loop {
            let page: Page<'_> = serde_json::from_slice(&body).map_err(|_| {
                UNREACHABLE.because(format!("{} does not answer as Trino", self.server.origin))
            })?;
            running.next = page.next_uri.map(|next| client.locate(&next)).transpose()?;
            if let Some(report) = page.error {
                return Err(report.translate());
            }
            if let Some(columns) = page.columns.filter(|_| result.is_none()) {
                let columns: Vec<Column> =
                    serde_json::from_str(columns.get()).map_err(|_| malformed("a type"))?;
                let kinds = Vec::from_iter(columns.iter().map(|column| column.kind(query.numbers)));
                result = Some((RowWriter::new(query, kinds.len(), sink.take())?, kinds));
            }
            let mut wants_more = true;
            for row in page.data.iter().flatten() {
                let (writer, kinds) = result.as_mut().ok_or_else(|| malformed("a page"))?;
                wants_more = writer.push(|json, column| {
                    let (kind, value) =
                        kinds.get(column).zip(row.get(column)).ok_or_else(|| malformed("a row"))?;
                    kind.write(json, value)
                })?;
                if !wants_more {
                    break;
                }
            }
            let Some(next) = running.next.as_ref().filter(|_| wants_more) else { break };
            match (client.fetch(next, check), &mut result) {
                (Ok(page), _) => body = page,
                (Err(error), Some((writer, _))) if error.class == ErrorClass::TooLarge => {
                    writer.push(|_, _| Err(error.clone()))?;
                    break;
                }
                (Err(error), _) => return Err(error),
            }
        }
        result.ok_or_else(|| EngineError::other("there is no result"))?.0.finish()
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Some(next) = self.next.take() {
            self.client.cancel(next);
        }
    }
}
