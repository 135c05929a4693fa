//! Requests to a forge, made with `curl`, which knows the machine's proxies and certificates.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::process;

const ATTEMPTS: u64 = 3;
const MAX_WAIT_SECONDS: u64 = 60;
const MAX_PAGES: usize = 100;

pub struct Api {
    pub rest: String,
    pub graphql: String,
    pub token: String,
}

struct Reply {
    status: u16,
    retry_after: Option<u64>,
    body: Value,
}

/// A page of a GraphQL connection.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    nodes: Vec<Option<T>>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl Api {
    /// A REST resource, or `None` if there is no such thing.
    pub fn get(&self, path: &str) -> Result<Option<Value>> {
        let reply = self.send(&format!("{}/{path}", self.rest.trim_end_matches('/')), None)?;
        if reply.status == 404 { Ok(None) } else { reply.into_body().map(Some) }
    }

    /// The object at `pointer` in the answer to a query, and all the nodes of its connection
    /// `list`. The query takes the cursor as `$after`.
    pub fn pages<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        pointer: &str,
    ) -> Result<(Value, Vec<T>)> {
        let mut nodes = Vec::new();
        for _ in 0..MAX_PAGES {
            let request = json!({ "query": query, "variables": variables }).to_string();
            let mut body = self.send(&self.graphql, Some(&request))?.into_body()?;
            // GraphQL reports a failure, a spent rate limit too, beside partial data and a 200.
            if let Some(error) = body["errors"].get(0) {
                bail!("the forge answered: {}", error["message"]);
            }
            let found = body.pointer_mut(pointer).filter(|found| found.is_object());
            let mut object = found.context("the token cannot see the pull request")?.take();
            let page: Page<T> = serde_json::from_value(object["list"].take())
                .context("the forge's answer has an unknown form")?;
            nodes.extend(page.nodes.into_iter().flatten());
            if !page.page_info.has_next_page {
                return Ok((object, nodes));
            }
            variables["after"] = page.page_info.end_cursor.into();
        }
        bail!("the discussion has more than {MAX_PAGES} pages")
    }

    fn send(&self, url: &str, body: Option<&str>) -> Result<Reply> {
        let mut attempt = 1;
        loop {
            let reply = self.send_once(url, body)?;
            let wait = match reply.status {
                403 | 429 => reply.retry_after,
                500..=599 => reply.retry_after.or(Some(attempt)),
                _ => None,
            };
            match wait.filter(|&seconds| seconds <= MAX_WAIT_SECONDS && attempt < ATTEMPTS) {
                Some(seconds) => std::thread::sleep(Duration::from_secs(seconds)),
                None => return Ok(reply),
            }
            attempt += 1;
        }
    }

    fn send_once(&self, url: &str, body: Option<&str>) -> Result<Reply> {
        ensure!(!self.token.contains(char::is_control), "the token holds a control character");
        // The settings go in by standard input, because any process can read the arguments.
        let setting = |name: &str, value: &str| {
            format!("{name} = \"{}\"\n", value.replace('\\', "\\\\").replace('"', "\\\""))
        };
        let mut settings = setting("url", url)
            + &setting("header", &format!("Authorization: Bearer {}", self.token))
            + &setting("header", "Accept: application/json")
            + &setting("user-agent", concat!("landgate/", env!("CARGO_PKG_VERSION")));
        if let Some(body) = body {
            settings += &setting("header", "Content-Type: application/json");
            settings += &setting("data-raw", body);
        }
        let headers = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
        let mut curl = Command::new("curl");
        // `--disable` skips .curlrc and must come first. Redirects are not followed.
        curl.args(["--disable", "--silent", "--show-error", "--globoff", "--max-time", "30"]);
        curl.args(["--proto", "=https,http", "--write-out", "\n%{http_code}", "--config", "-"]);
        let output =
            process::capture(curl.arg("--dump-header").arg(headers.path()), settings.as_bytes())?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        let text = String::from_utf8_lossy(&output.stdout);
        let (body, status) = text.rsplit_once('\n').context("curl gave no status")?;
        let retry_after = String::from_utf8_lossy(&std::fs::read(headers.path())?)
            .to_lowercase()
            .lines()
            .find_map(|line| line.strip_prefix("retry-after:")?.trim().parse().ok());
        // A proxy's error page is not JSON, and its status says enough.
        let body = serde_json::from_str(body).unwrap_or_default();
        Ok(Reply { status: status.parse()?, retry_after, body })
    }
}

impl Reply {
    fn into_body(self) -> Result<Value> {
        let said = self.body["message"].as_str().unwrap_or_default();
        ensure!(self.status == 200, "the forge answered HTTP {} {said}", self.status);
        ensure!(self.body.is_object(), "the forge's answer is not JSON");
        Ok(self.body)
    }
}
