//! Tests that fail for reasons of their own fake neither a kill nor a receipt.

use super::*;

/// Check an unproven fix whose only tests call the code, look at nothing, and then do `rest`.
#[track_caller]
fn assert_proves_nothing(rest: &str) {
    let repo =
        Repo::new(&[("shop.py", SOURCE), ("tests/test_other.py", "def test_other():\n    pass\n")]);
    let test = format!(
        "import os, random, socket, time\nfrom shop import fee\n\nHOME = os.environ['HOME']\nseen = []\n\n\n\
         def call():\n    try:\n        fee(10), fee(50)\n    except Exception:\n        pass\n\n\n\
         def test_unsteady():\n    call()\n    {rest}\n"
    );
    repo.edit("shop.py", "> 50", ">= 50").write("tests/test_fee.py", test);
    let found = verdict(gate(&repo).args(["--jobs", "2"]));
    assert_ne!(found.0["decision"], "pass", "{rest}");
    assert_eq!(found.0["receipts"], serde_json::json!([]), "{rest}");
    assert_eq!(found.0["mutation"]["killed"], 0, "{rest}: {:#}", found.0["mutation"]);
}

#[test]
fn a_flaky_test_proves_nothing() {
    for fails in ["run % 2 == 0", "run % 3 != 1", "run % 5 in (0, 3, 4)", "run > 2"] {
        assert_proves_nothing(&format!(
            "with open(HOME + '/runs', 'a') as runs:\n        runs.write('.'); runs.flush(); run = runs.tell()\n    \
             assert not ({fails})"
        ));
    }
}

#[test]
fn a_randomised_test_proves_nothing() {
    assert_proves_nothing("assert random.random() < 0.5 and hash('a') % 7");
}

#[test]
fn a_test_that_needs_an_earlier_one_proves_nothing() {
    assert_proves_nothing("seen.append(1)\n\n\ndef test_later():\n    call()\n    assert seen");
}

#[test]
fn tests_that_share_a_port_prove_nothing() {
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    assert_proves_nothing(&format!(
        "with socket.socket() as server:\n        server.bind(('127.0.0.1', {free}))\n        time.sleep(0.05)"
    ));
}

#[test]
fn the_number_of_workers_and_a_warm_cache_change_no_verdict() {
    let repo = shop(&[]);
    fix(&repo, "pass");
    repo.edit("tests/test_fee.py", "    assert fee(49) == 5\n", "");
    let [first, rest @ ..] = ["1", "2", "5"].map(|jobs| {
        let mut found = verdict(gate(&repo).args(["--jobs", jobs])).0;
        found["timings"].take();
        found
    });
    assert!(first["mutation"]["killed"].as_u64() > Some(0));
    rest.iter().for_each(|other| assert_eq!(*other, first));
}
