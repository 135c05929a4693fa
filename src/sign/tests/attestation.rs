use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::*;
use crate::change::Claim;
use crate::digest::sha256;
use crate::git::Tree;
use crate::policy::PolicyDigest;
use crate::sign::attestation::{self, Wanted, client_name, repository_path, server_name, stored};
use crate::sign::envelope::{Envelope, Kind};
use crate::verdict::tests::passing;

const KIND: Kind =
    Kind { payload_type: "application/vnd.in-toto+json", namespace: "landgate-verdict" };

fn wanted() -> Wanted {
    Wanted {
        repository: "acme/shop".into(),
        name: "refs/heads/main".into(),
        base: Commit("b".into()),
        tree: Tree("t".into()),
        policy: PolicyDigest("p".into()),
        claim: Some(Claim::Fix),
    }
}

/// What the first release signed for `wanted`.
fn statement() -> Value {
    json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{ "digest": { "gitTree": "t" } }],
        "predicateType": "urn:landgate:verdict:v1",
        "predicate": {
            "repository": "acme/shop", "ref": "refs/heads/main", "base": "b", "policy": "p",
            "gateVersion": "0.1.0", "decision": "pass", "partial": false, "claim": "fix",
            "checks": { "mutation": "pass", "policy": "skipped", "tests": "pass" },
            "verdict": sha256(serde_json::to_vec(&passing()).unwrap()),
        },
    })
}

fn sealed(statement: &Value, key: &Key) -> Vec<u8> {
    serde_json::to_vec(&Envelope::seal(KIND, statement.to_string().as_bytes(), key).unwrap())
        .unwrap()
}

#[test]
fn a_signed_verdict_keeps_its_format_and_gets_a_ref_of_its_own() {
    in_a_repository(|git| {
        let key = key(&git.root, "a").0;
        let (name, envelope) = wanted().sign(git, &passing(), &key).unwrap();
        let payload = serde_json::from_slice::<Value>(&envelope).unwrap()["payload"].take();
        let payload = STANDARD.decode(payload.as_str().unwrap()).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&payload).unwrap(), statement());
        assert_eq!(envelope, sealed(&statement(), &key));
        assert!(name.starts_with("refs/landgate/verdicts/t/"), "{name}");
        assert_eq!(git.text(&["log", "--format=%s", &name]).unwrap(), "Signed verdict");
        assert_eq!(
            git.read_all([format!("{name}:verdict.dsse.json")]).unwrap(),
            [Some(envelope.clone())]
        );
        assert_eq!(stored(git, &wanted().tree, &[]).unwrap(), [envelope]);
    });
}

#[test]
fn a_signed_verdict_opens_only_the_very_update_that_it_passed() {
    let folder = tempfile::tempdir().unwrap();
    let ((own, public), (stranger, _)) = (key(folder.path(), "a"), key(folder.path(), "b"));
    let signers = list(&format!("ci {public}"));
    let judge = |envelopes: &[Vec<u8>]| {
        wanted().signer(envelopes, &signers).unwrap().map_or_else(|why| why, |it| it.name)
    };
    let unknown = "the one found is in a format that this release does not know";
    for (place, value, expected) in [
        ("/_type", json!("other"), unknown),
        ("/predicateType", json!("other"), unknown),
        ("/subject/0/digest/gitTree", json!("u"), "the one found is for another tree"),
        ("/predicate/repository", json!("shop"), "ci"),
        (
            "/predicate/repository",
            json!("hop"),
            "the one found is for the repository hop, not acme/shop",
        ),
        (
            "/predicate/ref",
            json!("refs/heads/next"),
            "the one found is for the ref refs/heads/next",
        ),
        ("/predicate/base", json!("c"), "the one found is for the base c, not b"),
        ("/predicate/policy", json!("q"), "the one found is for another policy"),
        ("/predicate/partial", json!(true), "the one found is partial"),
        ("/predicate/decision", json!("block"), "the one found says block"),
        ("/predicate/claim", json!(null), "the one found does not cover what the commits claim"),
        ("/predicate/claim", json!("feature"), "ci"),
        ("/predicate", json!({}), "the one found cannot be read"),
    ] {
        let mut edited = statement();
        *edited.pointer_mut(place).unwrap() = value;
        assert_eq!(judge(&[sealed(&edited, &own)]), expected, "{place}");
    }
    let (good, forged) = (sealed(&statement(), &own), sealed(&statement(), &stranger));
    assert_eq!(judge(&[]), "none is there for the tree t");
    assert_eq!(
        judge(std::slice::from_ref(&forged)),
        "the one found is not signed by a trusted key"
    );
    assert_eq!(judge(&[b"junk".into(), forged, good]), "ci");
}

#[test]
fn at_most_256_envelopes_of_64_kib_are_read_for_a_tree() {
    in_a_repository(|git| {
        let read = |tree: &str, size: usize, copies: usize| {
            let commit =
                git.write_link(&[], Some(("verdict.dsse.json", &vec![b' '; size])), "a").unwrap();
            let arriving = vec![(format!("refs/landgate/verdicts/{tree}/a"), commit); copies];
            stored(git, &wanted().tree, &arriving).unwrap().len()
        };
        assert_eq!(
            [read("t", 65_536, 1), read("t", 65_537, 1), read("t", 1, 300), read("tt", 1, 1)],
            [1, 0, 256, 0]
        );
    });
}

#[test]
fn the_trusted_keys_are_the_file_asked_for_then_the_servers_then_the_bases() {
    in_a_repository(|git| {
        let (own, public) = key(&git.root, "a");
        let signature = own.sign("one", b"").unwrap();
        let empty = commit(git, "Author", "Start", &[]);
        assert_refused(attestation::signers(git, &empty, None), "no key is trusted");
        let lists = ["base", "server", "asked"].map(|name| format!("{name} {public}"));
        let base = commit(
            git,
            "Author",
            "Trust",
            &[(".landgate/signers", &lists[0]), ("server", &lists[1]), ("asked", &lists[2])],
        );
        let name = |file: Option<&str>| {
            let signers = attestation::signers(git, &base, file.map(Path::new)).unwrap();
            signers.verify("one", b"", &signature).unwrap().unwrap().name
        };
        assert_eq!(name(None), "base");
        configure(git, "landgate.signers", "~/server");
        assert_eq!([name(None), name(Some("asked"))], ["server", "asked"]);
    });
}

#[test]
fn every_form_of_a_url_names_the_same_repository() {
    for url in [
        "https://user:secret@example.com/Acme/shop.git",
        "ssh://git@example.com:22/acme/shop/",
        "ssh://example.com/~/acme/shop",
        "git@example.com:acme/shop.git",
        "/acme/shop/.git",
        "acme/shop",
    ] {
        assert_eq!(repository_path(url), "acme/shop", "{url}");
    }
    assert_eq!(repository_path("https://user:secret@example.com"), "");
    assert_eq!(repository_path("acme/shop:2"), "acme/shop:2");
}

#[test]
fn a_repository_is_named_by_its_setting_or_else_by_its_place() {
    in_a_repository(|git| {
        let own = repository_path(&git.root.to_string_lossy());
        assert_eq!(server_name(git).unwrap(), own);
        assert_refused(client_name(git, "origin"), "no remote `origin`");
        for (url, name) in [("git@example.com:acme/shop.git", "acme/shop"), (".", &own)] {
            configure(git, "remote.origin.url", url);
            assert_eq!(client_name(git, "origin").unwrap(), name);
        }
        configure(git, "landgate.repository", "Acme/Other");
        assert_eq!(
            [client_name(git, "origin").unwrap(), server_name(git).unwrap()],
            ["acme/other"; 2]
        );
    });
}

#[test]
fn gitlab_names_the_repository_to_its_hooks() {
    isolated(
        |test| _ = test.env("GL_PROJECT_PATH", "acme/shop"),
        |git| assert_eq!(server_name(git).unwrap(), "acme/shop"),
    );
}

#[test]
fn github_names_the_repository_to_its_hooks() {
    isolated(
        |test| _ = test.env("GITHUB_REPO_NAME", "acme/shop"),
        |git| assert_eq!(server_name(git).unwrap(), "acme/shop"),
    );
}
