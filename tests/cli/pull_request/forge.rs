//! Approvals in a pull request, against a stand-in for the forge on the loopback address.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::repo::{BIN, Ran, Repo};

const TOKEN: &str = "test-token";

#[derive(Clone)]
struct Request {
    path: String,
    body: Value,
}

/// A status with any further header lines, and a body.
type Reply = (&'static str, Value);

/// Serve until the tests end. Gives the address and the requests that carried the token.
fn serve(
    answer: impl Fn(&Request, usize) -> Reply + Send + 'static,
) -> (String, Arc<Mutex<Vec<Request>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut reader = BufReader::new(stream.unwrap());
            let lines = reader.by_ref().lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: "));
            let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            reader.read_exact(&mut body).unwrap();
            let path = head[0].split(' ').nth(1).unwrap().to_owned();
            let request = Request { path, body: serde_json::from_slice(&body).unwrap_or_default() };
            let (status, body) = if head.contains(&format!("Authorization: Bearer {TOKEN}")) {
                let mut log = log.lock().unwrap();
                log.push(request.clone());
                answer(&request, log.len())
            } else {
                ("401 Unauthorized", json!({ "message": "Bad credentials" }))
            };
            write!(reader.get_mut(), "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}")
                .unwrap();
        }
    });
    (url, seen)
}

/// The page of `nodes` that a GraphQL request asks for, two at a time.
fn page(request: &Request, nodes: &[Value]) -> Value {
    let start = request.body["variables"]["after"].as_str().map_or(0, |it| it.parse().unwrap());
    let end = nodes.len().min(start + 2);
    let info = json!({ "hasNextPage": end < nodes.len(), "endCursor": end.to_string() });
    json!({ "pageInfo": info, "nodes": nodes[start..end] })
}

fn github(request: &Request, comments: &[Value], reviews: &[Value]) -> Reply {
    if let Some(rest) = request.path.strip_prefix("/repos/shop/cart/collaborators/") {
        return match rest.strip_suffix("/permission").unwrap() {
            "gone" => ("404 Not Found", json!({ "message": "gone is not a user" })),
            "reader" => ("200 OK", json!({ "permission": "read", "role_name": "triage" })),
            _ => ("200 OK", json!({ "permission": "write", "role_name": "maintain" })),
        };
    }
    let variables = &request.body["variables"];
    assert_eq!(
        [&variables["owner"], &variables["name"], &variables["number"]],
        [&json!("shop"), &json!("cart"), &json!(7)]
    );
    let wants_reviews = request.body["query"].as_str().unwrap().contains("list: reviews");
    let list = page(request, if wants_reviews { reviews } else { comments });
    let found = json!({ "author": { "login": "Opener" }, "list": list });
    ("200 OK", json!({ "data": { "repository": { "pullRequest": found } } }))
}

fn comment(login: &str, body: &str) -> Value {
    json!({ "author": { "__typename": "User", "login": login }, "body": body, "lastEditedAt": null, "isMinimized": false })
}

fn with(mut value: Value, key: &str, field: impl Into<Value>) -> Value {
    value[key] = field.into();
    value
}

/// A change that is blocked by one problem.
struct Blocked {
    repo: Repo,
    /// The comment that approves it.
    approve: String,
}

impl Blocked {
    fn under(policy: &str) -> Self {
        let repo = Repo::new(&[("landgate.toml", policy)]);
        repo.write("landgate.toml", "strict = false\n").commit("Edit the policy");
        let id = repo.check(&[]).problem("block", "landgate.toml")["id"].clone();
        Self { repo, approve: format!("/landgate approve {} as agreed", id.as_str().unwrap()) }
    }

    fn check(&self, url: &str, variables: &[(&str, &str)]) -> Ran {
        let mut command = self.repo.command(BIN);
        command.args(["check", "--format", "json"]);
        command.envs(["GITHUB_API_URL", "CI_API_V4_URL"].map(|name| (name, url)));
        command.envs(
            ["GITHUB_GRAPHQL_URL", "CI_API_GRAPHQL_URL"]
                .map(|name| (name, format!("{url}/graphql"))),
        );
        command.envs([
            ("GITHUB_REPOSITORY", "shop/cart"),
            ("GITHUB_REF", "refs/pull/7/merge"),
            ("GITHUB_TOKEN", TOKEN),
        ]);
        let ran = Ran::of(command.envs(variables.iter().copied()), "");
        assert!(!ran.stdout.contains(TOKEN) && !ran.stderr.contains(TOKEN), "{ran:#?}");
        ran
    }

    fn on_github(&self, comments: Vec<Value>, reviews: Vec<Value>) -> Ran {
        self.check(&serve(move |request, _| github(request, &comments, &reviews)).0, &[])
    }
}

#[track_caller]
fn assert_approved(ran: &Ran, by: &str) {
    let approval = json!({ "by": by, "reason": "as agreed", "route": "forge" });
    assert_eq!((ran.code, &ran.json()["problems"][0]["approval"]), (0, &approval), "{ran:#?}");
}

#[track_caller]
fn assert_blocked(ran: &Ran, note: &str) {
    assert!(ran.code == 1 && ran.stderr.contains(note), "{note}: {ran:#?}");
}

#[test]
fn a_writer_approves_in_a_comment_a_review_or_a_line_comment_on_any_page() {
    let change = Blocked::under("");
    let approval = comment("reviewer", &change.approve);
    let last = |node| {
        [
            vec![comment("reader", "Nice"), with(comment("", ""), "author", Value::Null)],
            vec![comment("a", "b"); 3],
            vec![node],
        ]
        .concat()
    };
    assert_approved(&change.on_github(last(approval.clone()), vec![]), "reviewer");
    let review = with(approval.clone(), "state", "APPROVED");
    assert_approved(&change.on_github(vec![], last(review)), "reviewer");
    let on_a_line = with(comment("reviewer", ""), "comments", json!({ "nodes": [approval] }));
    assert_approved(&change.on_github(vec![], vec![on_a_line]), "reviewer");
}

#[test]
fn an_approval_that_does_not_count_is_named_with_its_flaw() {
    let change = Blocked::under("");
    let by = |login| comment(login, &change.approve);
    let dismissed = with(comment("reviewer", ""), "state", "DISMISSED");
    for (node, flaw) in [
        (by("reader"), "no write access"),
        (by("gone"), "no write access"),
        (by("opener"), "an author of the change"),
        (by("author"), "an author of the change"),
        (with(by("reviewer"), "lastEditedAt", "2027-01-01T00:00:00Z"), "was edited"),
        (with(by("reviewer"), "isMinimized", true), "hidden"),
        (with(dismissed, "comments", json!({ "nodes": [by("reviewer")] })), "dismissed"),
        (with(by("x"), "author", json!({ "__typename": "Bot", "login": "helper" })), "a bot"),
        (comment("reviewer", change.approve.trim_end_matches("as agreed")), "no reason"),
    ] {
        assert_blocked(&change.on_github(vec![], vec![node]), flaw);
    }
}

#[test]
fn an_approval_survives_other_commits_and_lapses_when_its_content_changes() {
    let change = Blocked::under("");
    let check = || change.on_github(vec![comment("reviewer", &change.approve)], vec![]);
    change.repo.write("README.md", "one\n").commit("Docs");
    assert_approved(&check(), "reviewer");
    change.repo.write("landgate.toml", "[checks]\ntests = \"warn\"\n").commit("Loosen");
    assert_blocked(&check(), "no problem that awaits approval");
}

#[test]
fn the_bases_policy_can_allow_self_approval_or_close_the_route() {
    let change = Blocked::under("[forge]\nself_approval = true\n");
    assert_approved(&change.on_github(vec![comment("opener", &change.approve)], vec![]), "opener");
    let change = Blocked::under("[forge]\napprovals = false\n");
    assert_eq!(change.on_github(vec![comment("reviewer", &change.approve)], vec![]).code, 1);
}

#[test]
fn the_forge_is_asked_only_in_a_pull_request_or_its_merge_queue() {
    let change = Blocked::under("");
    let comments = [comment("reviewer", &change.approve)];
    let (url, seen) = serve(move |request, _| github(request, &comments, &[]));
    assert_eq!(change.check(&url, &[("GITHUB_REF", "refs/heads/pr-7-x")]).code, 1);
    assert_blocked(&change.check(&url, &[("GITHUB_TOKEN", "")]), "GITHUB_TOKEN is not set");
    assert_blocked(&change.check(&url, &[("GITHUB_TOKEN", "wrong")]), "401 Bad credentials");
    assert!(seen.lock().unwrap().is_empty());
    let queue = "refs/heads/gh-readonly-queue/release/1/pr-7-0123abcd";
    assert_approved(&change.check(&url, &[("GITHUB_REF", queue)]), "reviewer");
}

#[test]
fn a_failure_of_any_request_approves_nothing() {
    let change = Blocked::under("");
    let failures = [
        (
            "403 Forbidden\r\nx-ratelimit-remaining: 0",
            json!({ "message": "API rate limit exceeded" }),
        ),
        ("429 Too Many Requests\r\nRetry-After: 3600", json!({})),
        ("502 Bad Gateway\r\nRetry-After: 0", json!("<html>")),
        ("301 Moved Permanently\r\nLocation: /elsewhere", json!({})),
        ("200 OK", json!("<html>")),
    ];
    let spent = ("200 OK", json!({ "errors": [{ "type": "RATE_LIMITED", "message": "spent" }] }));
    // The requests are: two pages of comments, the reviews, then two people's access.
    let cases = failures.into_iter().flat_map(|it| [(it.clone(), 2), (it, 5)]).chain([(spent, 3)]);
    for (failure, from) in cases {
        let comments =
            ["reviewer", "reviewer", "other"].map(|login| comment(login, &change.approve));
        let (url, _) =
            serve(
                move |request, count| {
                    if count >= from { failure.clone() } else { github(request, &comments, &[]) }
                },
            );
        assert_blocked(&change.check(&url, &[]), "no approval in the pull request was counted");
    }
}

#[test]
fn a_discussion_past_its_limit_approves_nothing() {
    let change = Blocked::under("");
    let comments = vec![comment("reviewer", &change.approve); 201];
    let (url, _) = serve(move |request, _| github(request, &comments, &[]));
    assert_blocked(&change.check(&url, &[]), "more than 100 pages");
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let change = Blocked::under("");
    let comments = [comment("reviewer", &change.approve)];
    let (url, _) = serve(move |request, count| match count {
        1 => ("403 Forbidden\r\nretry-after: 0", json!({ "message": "secondary rate limit" })),
        _ => github(request, &comments, &[]),
    });
    assert_approved(&change.check(&url, &[]), "reviewer");
}

#[test]
fn a_developer_approves_in_a_gitlab_note() {
    let change = Blocked::under("");
    let note = |id: u32, name: &str| {
        let author =
            json!({ "id": format!("gid://gitlab/User/{id}"), "username": name, "bot": false });
        json!({
            "author": author, "body": change.approve, "system": false, "createdAt": "2027-01-01T00:00:00Z",
            "lastEditedAt": "2027-01-01T00:00:00Z", "lastEditedBy": { "username": "ghost" },
        })
    };
    let check = |notes: Vec<Value>| {
        let (url, _) = serve(move |request, _| {
            match request.path.strip_prefix("/projects/5/members/all/") {
                Some("0") => ("404 Not Found", json!({ "message": "404 Not found" })),
                Some(id) => (
                    "200 OK",
                    json!({ "state": "active", "access_level": id.parse::<u32>().unwrap() }),
                ),
                None => {
                    assert_eq!(request.body["variables"]["project"], "shop/cart");
                    let found = json!({ "author": { "username": "opener" }, "list": page(request, &notes) });
                    ("200 OK", json!({ "data": { "project": { "mergeRequest": found } } }))
                }
            }
        });
        change.check(
            &url,
            &[
                ("GITHUB_REF", ""),
                ("GITLAB_TOKEN", TOKEN),
                ("CI_MERGE_REQUEST_IID", "7"),
                ("CI_MERGE_REQUEST_PROJECT_ID", "5"),
                ("CI_MERGE_REQUEST_PROJECT_PATH", "shop/cart"),
            ],
        )
    };
    let flawed = vec![
        note(0, "stranger"),
        note(20, "reporter"),
        note(40, "opener"),
        with(note(30, "reviewer"), "system", true),
        with(note(30, "reviewer"), "lastEditedAt", "2027-01-01T00:00:09Z"),
        with(note(30, "reviewer"), "lastEditedBy", json!({ "username": "opener" })),
    ];
    assert_blocked(&check(flawed.clone()), "by reporter does not count: they have no write access");
    assert_approved(
        &check(vec![with(note(30, "reviewer"), "lastEditedBy", Value::Null)]),
        "reviewer",
    );
    assert_approved(&check([flawed, vec![note(30, "reviewer")]].concat()), "reviewer");
}
