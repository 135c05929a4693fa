//! Java under Maven, offline, with the plug-ins that Debian and Ubuntu package.

use std::path::Path;

use super::{policy, receipts, statuses};
use crate::repo::Repo;

const REPOSITORY: &str = "/usr/share/maven-repo";
const FEE: &str = "package shop;

public class Fee {
    public static int of(int hours) {
        return hours * 200;
    }
}
";
const FEE_TEST: &str = "package shop;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class FeeTest {
    @Test
    public void isHourly() throws Exception {
        assertEquals(600, Fee.of(3));
    }
}
";

fn plugin(name: &str) -> String {
    let folder = Path::new(REPOSITORY).join("org/apache/maven/plugins").join(name);
    // The other versions there are links to this one.
    let versions = folder.read_dir().expect("Debian's Maven plug-ins are installed").flatten();
    let is_real = |path: &Path| {
        path.read_dir()
            .unwrap()
            .flatten()
            .any(|it| it.path().extension().is_some_and(|it| it == "jar"))
    };
    let newest =
        versions.filter(|it| is_real(&it.path())).map(|it| it.file_name().into_string().unwrap());
    let newest = newest
        .max_by_key(|it| it.split('.').map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>());
    format!(
        "<plugin><artifactId>{name}</artifactId><version>{}</version></plugin>",
        newest.unwrap()
    )
}

#[test]
fn a_test_that_does_not_compile_on_the_base_earns_a_receipt_by_a_kill() {
    let plugins = ["maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin"]
        .map(plugin)
        .concat();
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>{plugins}</plugins></build></project>"
    );
    // Maven writes to its repository, so it gets one of links.
    let local = tempfile::tempdir().unwrap();
    let local = local.path().display();
    let command = format!(
        "MAVEN_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' mvn -B -q -o -Dmaven.repo.local={local} -DforkCount=0 test"
    );
    let (source, test) = ("src/main/java/shop/Fee.java", "src/test/java/shop/FeeTest.java");
    let repo = Repo::new(&[
        ("landgate.toml", &policy(&command, "target/surefire-reports")),
        ("pom.xml", &pom),
        (source, FEE),
        (test, FEE_TEST),
    ]);
    repo.sh(&format!("cp -Rs {REPOSITORY}/. {local}"));
    repo.edit(
        source,
        "    public static int of",
        "    public static int day() {\n        return 1700;\n    }\n\n    public static int of",
    );
    repo.edit(test, "    @Test\n", "    @Test\n    public void hasADayRate() {\n        assertEquals(1700, Fee.day());\n    }\n\n    @Test\n");
    let verdict = repo.commit("feat: add a day rate").check(&[]);
    assert_eq!(
        receipts(verdict.assert_pass()),
        [[&format!("{test}::hasADayRate"), "missing-symbol"]]
    );
    assert_eq!(statuses(&verdict), ["killed"]);
}
