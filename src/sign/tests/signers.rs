use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde_json::{Value, json};

use super::*;
use crate::policy::Policy;
use crate::sign::envelope::{Envelope, Kind};
use crate::sign::{Authors, Signer};

fn signer(signers: &str, key: &Key) -> Option<Signer> {
    list(signers).verify("one", b"text", &key.sign("one", b"text").unwrap()).unwrap()
}

#[test]
fn only_a_listed_key_on_the_same_message_and_namespace_verifies() {
    let folder = tempfile::tempdir().unwrap();
    let ((listed, public), (unlisted, _)) = (key(folder.path(), "a"), key(folder.path(), "b"));
    let text = format!("\u{feff}# People\r\n\r\na@example.com\t{public}\r\n");
    let (signers, signature) = (list(&text), listed.sign("one", b"text").unwrap());
    let verifies = |namespace, message, signature| {
        signers.verify(namespace, message, signature).unwrap().is_some()
    };
    let with_crlf = signature.replace('\n', "\r\n");
    assert!(verifies("one", b"text", &signature) && verifies("one", b"text", &with_crlf));
    assert!(!verifies("two", b"text", &signature) && !verifies("one", b"other", &signature));
    assert!(!verifies("one", b"text", "nonsense"));
    assert!(signer(&text, &unlisted).is_none());
}

#[test]
fn a_signer_has_every_name_of_the_key_and_is_sole_if_nobody_else_is_listed() {
    let folder = tempfile::tempdir().unwrap();
    let ((own, a), (_, b)) = (key(folder.path(), "a"), key(folder.path(), "b"));
    for (text, name, names, sole) in [
        (format!("old namespaces=\"git\" {a}\nnew {a}"), "new", "new old", true),
        (format!("\"!not,me,,too\" {a}"), "me", "me too", true),
        (format!("!not {a}\nme {a}"), "me", "me", true),
        (format!("me {a}\nME {b}"), "me", "me", true),
        (format!("me {a}\nme,other {b}"), "me", "me", false),
        (format!("other {b}\nme {a}"), "me", "me", false),
        (format!("me {a}\nme Cert-Authority,namespaces=\"one\" {b}"), "me", "me", false),
        (format!("me {a} cert-authority"), "me", "me", true),
    ] {
        let found = signer(&text, &own).unwrap();
        assert_eq!(
            (&*found.name, &*found.names.join(" "), found.sole),
            (name, names, sole),
            "{text}"
        );
    }
}

#[test]
fn a_certificate_signs_under_its_own_name_and_is_never_the_sole_approver() {
    let folder = tempfile::tempdir().unwrap();
    let ((_, authority), _) = (key(folder.path(), "ca"), key(folder.path(), "a"));
    let args = ["-q", "-s", "ca", "-I", "id", "-n", "a@example.com", "a.pub"];
    process::stdout(Command::new("ssh-keygen").current_dir(&folder).args(args), b"").unwrap();
    let certificate = Key::File(folder.path().join("a-cert.pub"));
    let found = signer(&format!("*@example.com cert-authority {authority}"), &certificate).unwrap();
    assert_eq!((found.name.as_str(), found.sole), ("a@example.com", false));
    assert!(signer(&format!("*@example.com {authority}"), &certificate).is_none());
}

#[test]
fn an_author_may_approve_only_as_the_sole_approver() {
    let authors = Authors::new(["Author"], "");
    let may = |name: &str, sole| {
        Signer { name: "key".into(), names: vec!["key".into(), name.into()], sole }
            .may_approve(&authors)
    };
    assert_eq!(
        [may("Author", false), may("Author", true), may("Reviewer", false)],
        [false, true, true]
    );
}

#[test]
fn a_bad_list_is_refused_by_its_line_or_its_size() {
    let folder = tempfile::tempdir().unwrap();
    let public = key(folder.path(), "a").1;
    let parse = |text: String| Signers::parse("approvers", text.as_bytes());
    assert_refused(parse(format!("\n{public}\n")), "approvers:2 ");
    assert_refused(parse(format!("me {}", public.replace("ed25519", "rsa"))), "approvers:1 ");
    assert!(parse("#".repeat(1 << 20)).is_ok());
    assert_refused(parse("#".repeat((1 << 20) + 1)), "approvers is larger than 1 MiB");
}

#[test]
fn approvers_come_from_both_usual_files_or_from_the_named_one() {
    in_a_repository(|git| {
        let approvers = |policy: &str, files: &[(&str, &str)]| {
            let tree = git.tree_of(&commit(git, "Author", "Edit", files)).unwrap();
            Signers::approvers(git, &tree, &Policy::parse(policy.as_bytes()).unwrap())
        };
        assert!(approvers("", &[]).unwrap().is_none());
        assert!(approvers("", &[("approvers", "# Nobody yet\n")]).unwrap().is_none());
        assert_refused(
            approvers("approvals.file = 'keys'", &[]),
            "names keys as the approvers file",
        );
        let ((own, a), (_, b)) = (key(&git.root, "a"), key(&git.root, "b"));
        let files =
            [("approvers", &*format!("me {a}")), (".landgate/approvers", &format!("other {b}"))];
        let signers = approvers("", &files).unwrap().unwrap();
        assert!(!signers.verify("one", b"", &own.sign("one", b"").unwrap()).unwrap().unwrap().sole);
    });
}

#[test]
fn an_envelope_is_dsse_and_only_its_first_four_signatures_count() {
    const KIND: Kind = Kind { payload_type: "text/plain", namespace: "one" };
    let folder = tempfile::tempdir().unwrap();
    let ((own, public), (stranger, _)) = (key(folder.path(), "a"), key(folder.path(), "b"));
    let signers = list(&format!("me {public}"));
    let sig = |key: &Key| json!({ "sig": STANDARD.encode(key.sign("one", b"DSSEv1 10 text/plain 3 ???").unwrap()) });
    let sealed = serde_json::to_value(Envelope::seal(KIND, b"???", &own).unwrap()).unwrap();
    let (good, bad) = (sig(&own), sig(&stranger));
    assert_eq!(
        sealed,
        json!({ "payloadType": "text/plain", "payload": "Pz8/", "signatures": [good] })
    );
    let verifies = |field: &str, value: Value| {
        let mut edited = sealed.clone();
        edited[field] = value;
        serde_json::from_value::<Envelope>(edited)
            .unwrap()
            .signer(KIND, &signers)
            .unwrap()
            .is_some()
    };
    assert!(verifies("payload", json!(URL_SAFE.encode("???"))));
    assert!(!verifies("payload", json!(STANDARD.encode("!!!"))));
    assert!(!verifies("payloadType", json!("text/other")));
    assert!(verifies("signatures", json!([bad, bad, bad, good])));
    assert!(!verifies("signatures", json!([bad, bad, bad, bad, good])));
}
