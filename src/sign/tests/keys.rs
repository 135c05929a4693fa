use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn the_key_is_the_one_asked_for_then_gits_then_the_usual_one() {
    in_a_repository(|git| {
        let found = |asked: Option<&str>| match Key::find(git, asked.map(Path::new)).unwrap() {
            Key::File(path) => path.strip_prefix(&git.root).unwrap_or(&path).display().to_string(),
            Key::Literal(text) => format!("literal {text}"),
        };
        configure(git, "user.signingkey", "keys/mine");
        assert_refused(Key::find(git, None), "no SSH key");
        for name in ["id_rsa", "id_ecdsa_sk", "id_ecdsa", "id_ed25519_sk", "id_ed25519"] {
            crate::disk::write_atomically(&git.root.join(".ssh").join(name), b"").unwrap();
            assert!(found(None).ends_with(&format!(".ssh/{name}")), "{name}");
        }
        configure(git, "gpg.format", "ssh");
        assert_eq!([found(None), found(Some("other"))], ["keys/mine", "other"]);
        for (value, expected) in
            [("key::ecdsa AAAA", "literal ecdsa AAAA"), ("ssh-rsa AAAA", "literal ssh-rsa AAAA")]
        {
            configure(git, "user.signingkey", value);
            assert_eq!(found(None), expected);
        }
        configure(git, "user.signingkey", "~/mine");
        assert!(found(None).ends_with("mine") && !found(None).contains('~'));
    });
}

#[test]
fn a_key_that_cannot_sign_is_named() {
    assert_refused(
        Key::File("/no/such/key".into()).sign("one", b""),
        "cannot sign with /no/such/key",
    );
}

/// Have the test find a stand-in for `ssh-keygen` first, and read from a terminal or not.
fn with_a_stand_in(test: &mut Command, input: &str) {
    let path =
        format!("{}:{}", test.get_current_dir().unwrap().display(), std::env::var("PATH").unwrap());
    test.env("PATH", path).stdin(fs::File::open(input).unwrap());
}

/// How `ssh-keygen` is told to prompt, and the key that it is given.
fn signing() -> String {
    fs::write("ssh-keygen", "#!/bin/sh\nprintf '%s ' \"${SSH_ASKPASS_REQUIRE-unset}\"; cat \"$6\"")
        .unwrap();
    fs::set_permissions("ssh-keygen", fs::Permissions::from_mode(0o755)).unwrap();
    Key::Literal("public".into()).sign("one", b"").unwrap()
}

#[test]
fn at_a_terminal_a_passphrase_is_asked_for_there() {
    isolated(|test| with_a_stand_in(test, "/dev/ptmx"), |_| assert_eq!(signing(), "never public"));
}

#[test]
fn with_no_terminal_ssh_keygen_chooses_how_to_ask() {
    isolated(|test| with_a_stand_in(test, "/dev/null"), |_| assert_eq!(signing(), "unset public"));
}

#[test]
fn the_users_own_choice_of_prompt_is_kept() {
    isolated(
        |test| with_a_stand_in(test.env("SSH_ASKPASS_REQUIRE", "force"), "/dev/ptmx"),
        |_| assert_eq!(signing(), "force public"),
    );
}
