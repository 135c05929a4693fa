// Added to each test binary. It puts the tests that were asked for, in that order, into the tables
// that `go test` generated, and reports on each through a file. TestMain and the testing package
// then run them as they always do.
//
// LANDGATE_PLAN names the file. Its first line is a job, `list`, `run` or `plant`, and the numbers of
// the tests, which count from 1. The driver appends:
//
//	test NAME FILE                          for `list`, and then `listed`
//	began NUMBER
//	passed|failed|skipped NUMBER NANOSECONDS

package landgate

import (
	landgate_fmt "fmt"
	landgate_os "os"
	landgate_reflect "reflect"
	landgate_regexp "regexp"
	landgate_runtime "runtime"
	landgate_strconv "strconv"
	landgate_strings "strings"
	landgate_testing "testing"
	landgate_time "time"
	landgate_unsafe "unsafe"
)

//go:linkname landgate_tests main.tests
var landgate_tests []landgate_testing.InternalTest

//go:linkname landgate_examples main.examples
var landgate_examples []landgate_testing.InternalExample

//go:linkname landgate_targets main.fuzzTargets
var landgate_targets []landgate_testing.InternalFuzzTarget

type landgate_driver struct {
	plan, log, state *landgate_os.File
	planted          bool
}

func init() {
	path := landgate_os.Getenv("LANDGATE_PLAN")
	text, _ := landgate_os.ReadFile(path)
	// A test that starts its own binary again, as a helper process, gets the usual tables.
	if landgate_strings.Count(string(text), "\n") != 1 || landgate_strings.Contains(landgate_strings.Join(landgate_os.Args, " "), "-test.run") {
		return
	}
	words := landgate_strings.Fields(string(text))
	d := &landgate_driver{planted: words[0] == "plant"}
	const appending = landgate_os.O_WRONLY | landgate_os.O_APPEND
	d.plan, _ = landgate_os.OpenFile(path, appending, 0)
	d.log, _ = landgate_os.OpenFile(landgate_os.Getenv("LANDGATE_SWITCH"), appending, 0)
	d.state, _ = landgate_os.OpenFile(landgate_os.Getenv("LANDGATE_SWITCH")+".state", landgate_os.O_RDWR, 0)
	if words[0] == "list" {
		d.list()
		landgate_os.Exit(0)
	}
	tests, targets, examples := landgate_tests, landgate_targets, landgate_examples
	landgate_tests, landgate_targets, landgate_examples = nil, nil, nil
	for _, word := range words[1:] {
		number, _ := landgate_strconv.Atoi(word)
		if index := number - 1; index < len(tests) {
			d.addTest(number, tests[index])
		} else if index -= len(tests); index < len(targets) {
			d.addTarget(number, targets[index])
		} else {
			d.addExample(number, examples[index-len(targets)])
		}
	}
}

func (d *landgate_driver) list() {
	lines := &landgate_strings.Builder{}
	add := func(name string, function interface{}) {
		entry := landgate_reflect.ValueOf(function).Pointer()
		file, _ := landgate_runtime.FuncForPC(entry).FileLine(entry)
		landgate_fmt.Fprintln(lines, "test", name, file)
	}
	for _, test := range landgate_tests {
		add(test.Name, test.F)
	}
	for _, target := range landgate_targets {
		add(target.Name, target.Fn)
	}
	for _, example := range landgate_examples {
		add(example.Name, example.F)
	}
	d.plan.WriteString(lines.String() + "listed\n")
}

// A run of its own for each test makes a parallel one end before the next begins, so that it is
// plain which test reached what.
func (d *landgate_driver) addTest(number int, test landgate_testing.InternalTest) {
	d.add(number, test.Name, func() (passed, skipped bool) {
		var inner *landgate_testing.T
		alone := []landgate_testing.InternalTest{{Name: test.Name, F: func(t *landgate_testing.T) {
			inner = t
			test.F(t)
		}}}
		passed = landgate_testing.RunTests(landgate_regexp.MatchString, alone)
		return passed, inner == nil || inner.Skipped()
	})
}

func (d *landgate_driver) addExample(number int, example landgate_testing.InternalExample) {
	d.add(number, example.Name, func() (passed, skipped bool) {
		alone := []landgate_testing.InternalExample{example}
		return landgate_testing.RunExamples(landgate_regexp.MatchString, alone), false
	})
}

func (d *landgate_driver) add(number int, name string, run func() (passed, skipped bool)) {
	landgate_tests = append(landgate_tests, landgate_testing.InternalTest{Name: name, F: func(t *landgate_testing.T) {
		end := d.begin(number)
		passed, skipped := false, false
		if !d.planted {
			passed, skipped = run()
		}
		end(passed, skipped)
		if !passed {
			t.Fail()
		}
	}})
}

func (d *landgate_driver) addTarget(number int, target landgate_testing.InternalFuzzTarget) {
	landgate_targets = append(landgate_targets, landgate_testing.InternalFuzzTarget{Name: target.Name, Fn: func(f *landgate_testing.F) {
		end := d.begin(number)
		f.Cleanup(func() { end(!f.Failed(), f.Skipped()) })
		if d.planted {
			f.FailNow()
		}
		target.Fn(f)
	}})
}

func (d *landgate_driver) begin(number int) (end func(passed, skipped bool)) {
	landgate_fmt.Fprintln(d.plan, "began", number)
	d.label(number)
	began := landgate_time.Now()
	return func(passed, skipped bool) {
		outcome := "passed"
		if !passed {
			outcome = "failed"
		} else if skipped {
			outcome = "skipped"
		}
		landgate_fmt.Fprintln(d.plan, outcome, number, landgate_time.Since(began).Nanoseconds())
		d.label(0)
	}
}

// In a survey, close the last label with its hits and open this one.
func (d *landgate_driver) label(number int) {
	if d.state == nil {
		return
	}
	var state [2]uint64
	bytes := (*[16]byte)(landgate_unsafe.Pointer(&state))[:]
	d.state.ReadAt(bytes, 0)
	landgate_fmt.Fprintf(d.log, "n %d\nm %d\n", state[1], number)
	state = [2]uint64{uint64(number), 0}
	d.state.WriteAt(bytes, 0)
}
