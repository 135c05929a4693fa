//! Signed verdicts and the `pre-receive` hook, on a real bare repository with real keys.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{advice, assert_says, attempt, gated, key};
use crate::repo::Repo;

const LAND: &str = "git push origin change:main";
const WITH_VERDICTS: &str = "git push origin change:main 'refs/landgate/verdicts/*'";

/// A server that trusts the key `../ci`, which `main` lists.
fn served() -> Repo {
    let repo = gated(&[]);
    let signers = key(&repo, "ci");
    repo.git(&["switch", "-q", "main"]);
    repo.write(".landgate/signers", signers).commit("Trust CI");
    repo.sh(
        "git push -q; git switch -q change; git rebase -q main; cd ../acme/shop.git; landgate init",
    );
    repo
}

fn forget_signatures(repo: &Repo) {
    repo.sh("git for-each-ref --format='delete %(refname)' refs/landgate | git update-ref --stdin");
}

#[test]
fn a_refusal_prints_the_commands_that_open_the_ref() {
    let repo = served();
    repo.sh(
        "git config gpg.format ssh; git config user.signingkey ~/ci; git push -q origin change",
    );
    for line in [
        LAND,
        "git commit -q --allow-empty -m Empty; echo x > a.md; git add .; git commit -qm More; git tag -fam One v1; git push origin v1",
    ] {
        let refusal = attempt(&repo, line);
        assert_says(&refusal, 1, "moves only with a signed verdict: none is there");
        repo.sh(&advice(&refusal).join("\n"));
        repo.sh(line.rsplit("; ").next().unwrap());
    }
    assert_says(&attempt(&repo, "cd ../acme/shop.git; landgate doctor"), 0, "git starts the hook");
}

#[test]
fn a_verdict_and_a_tag_can_arrive_with_the_branch() {
    let repo = served();
    assert_says(&repo.landgate(&["attest", "verify"]), 1, "none is there");
    repo.sh("landgate check --format json > ../verdict.json; rm -r .git/landgate");
    repo.sh("landgate attest sign --verdict ../verdict.json --key ../ci --output ../envelope.json");
    assert_says(
        &repo.landgate(&["attest", "verify", "--envelope", "../envelope.json"]),
        0,
        "signed by ci@example.com",
    );
    repo.sh(&format!("git tag -am One v1; {WITH_VERDICTS} v1; git push origin main:release/0"));
}

#[test]
fn a_verdict_for_anything_else_is_refused() {
    let repo = served();
    let stranger = key(&repo, "stranger");
    repo.sh("landgate check");
    for (options, why) in [
        ("--key ../stranger", "not signed by a trusted key"),
        ("--key ../ci --ref release/1", "is for the ref refs/heads/release/1"),
        ("--key ../ci --repository other/shop", "is for the repository other/shop"),
    ] {
        repo.sh(&format!("landgate attest sign {options}"));
        assert_says(&attempt(&repo, WITH_VERDICTS), 1, why);
        forget_signatures(&repo);
    }

    repo.sh("landgate attest sign --key ../ci; git switch -q main; git commit -q --allow-empty -m Moved; git push -q; git switch -q change; git rebase -q main");
    assert_says(&attempt(&repo, WITH_VERDICTS), 1, "is for the base");

    repo.write(".landgate/signers", stranger).commit("Trust myself");
    repo.sh("landgate check --format json > ../verdict.json || true");
    let mut verdict: Value = serde_json::from_str(&repo.read("../verdict.json")).unwrap();
    verdict["decision"] = json!("pass");
    verdict["problems"] = json!([]);
    repo.write("../verdict.json", verdict.to_string());
    repo.sh("landgate attest sign --verdict ../verdict.json --key ../stranger");
    assert_says(&attempt(&repo, WITH_VERDICTS), 1, "not signed by a trusted key");
    // The server's own list takes the place of the repository's.
    repo.sh(&format!("git -C ../acme/shop.git config landgate.signers \"$PWD/.landgate/signers\"; {WITH_VERDICTS}"));
}

#[test]
fn a_statement_that_does_not_pass_is_refused_whoever_signed_it() {
    let repo = served();
    repo.sh("git commit -q --amend -m 'fix: the guide'; landgate check; landgate attest sign --key ../ci --output ../envelope.json");
    let envelope: Value = serde_json::from_str(&repo.read("../envelope.json")).unwrap();
    let signed: Value =
        serde_json::from_slice(&STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap())
            .unwrap();
    for (field, value, code, why) in [
        ("decision", json!("block"), 1, "says block"),
        ("partial", json!(true), 1, "is partial"),
        ("claim", json!(null), 1, "does not cover what the commits claim"),
        ("policy", json!("0"), 1, "another policy"),
        ("gateVersion", json!("9.9.9"), 0, "change -> main"),
    ] {
        let mut statement = signed.clone();
        statement["predicate"][field] = value;
        // Sealed by hand, to the DSSE specification.
        let body = statement.to_string();
        repo.write(
            "../message",
            format!("DSSEv1 28 application/vnd.in-toto+json {} {body}", body.len()),
        );
        let signature = repo.sh("ssh-keygen -q -Y sign -n landgate-verdict -f ../ci < ../message");
        let sealed = json!({ "payloadType": "application/vnd.in-toto+json", "payload": STANDARD.encode(body), "signatures": [{ "sig": STANDARD.encode(signature + "\n") }] });
        forget_signatures(&repo);
        repo.write("../sealed", sealed.to_string()).sh("tree=$(printf '100644 blob %s\\tverdict.dsse.json\\n' $(git hash-object -w ../sealed) | git mktree)
            git update-ref refs/landgate/verdicts/$(git rev-parse HEAD:)/a $(git commit-tree -m Sealed $tree)");
        assert_says(&attempt(&repo, WITH_VERDICTS), code, why);
    }
}

#[test]
fn only_a_whole_passing_verdict_of_this_change_is_signed() {
    let repo = served();
    let sign =
        || repo.landgate(&["attest", "sign", "--key", "../ci", "--verdict", "../verdict.json"]);
    repo.sh("landgate check --only policy --format json > ../verdict.json");
    assert_says(&sign(), 1, "is partial");
    repo.sh("landgate check --format json > ../verdict.json; echo 'strict = false' > landgate.toml; git commit -qam Loosen");
    assert_says(&sign(), 1, "is for another tree");
    repo.sh("landgate check --format json > ../verdict.json || true");
    assert_says(&sign(), 1, "does not pass");
    assert_eq!(repo.git(&["for-each-ref", "refs/landgate"]), "");
}

#[test]
fn deletions_rewinds_and_forged_landings_are_refused() {
    let repo = served();
    repo.sh("git push -q origin main:release/1 main:refs/tags/v1 change:refs/remotes/origin/main");
    for (refspec, why) in [
        (":release/1", "cannot be deleted"),
        (":v1", "cannot be deleted"),
        ("+main~1:main", "would drop commits"),
        ("+main~1:refs/tags/v1", "cannot be moved"),
        ("change:refs/tags/v2", "only with a signed verdict"),
    ] {
        assert_says(&attempt(&repo, &format!("git push --no-verify origin {refspec}")), 1, why);
    }
}

#[test]
fn a_revoked_key_does_not_come_back_on_a_branch_cut_from_before() {
    let repo = served();
    let successor = key(&repo, "successor");
    repo.sh("git push -q origin main:release/1; git switch -q main");
    repo.write(".landgate/signers", successor).commit("Replace the key");
    repo.sh("git -C ../acme/shop.git fetch -q ~/repo main:main; git switch -q change; landgate check --base origin/release/1");
    let land = |key: &str| {
        repo.sh(&format!(
            "landgate attest sign --base origin/release/1 --key ../{key}; landgate attest push"
        ));
        attempt(&repo, "git push origin change:release/1")
    };
    assert_says(&land("ci"), 1, "not signed by a trusted key");
    assert_eq!(land("successor").code, 0);
}
