// The switch, of which each instrumented package gets a copy. It has to compile under any `go` line
// and beside any names, so it uses no recent syntax and renames its imports.

package landgate

import (
	landgate_os "os"
	landgate_runtime "runtime"
	landgate_strconv "strconv"
	landgate_strings "strings"
	landgate_sync "sync"
	landgate_syscall "syscall"
	landgate_unsafe "unsafe"
)

// Nothing here has an initial value, since another variable's may be what first calls the switch.
var (
	landgate_site, landgate_arm int
	landgate_limit              uint64
	landgate_once               landgate_sync.Once
	landgate_log                int
	// The running test's label, and the hits so far. In a survey all packages and processes share them.
	landgate_state *[2]uint64
	// The label under which each site was last reported. Sites that share a place are reported more often.
	landgate_seen [1 << 14]uint64
)

// Before a test can clear the environment.
func init() { landgate_once.Do(landgate_start) }

func landgate_start() {
	landgate_state = &[2]uint64{}
	path := landgate_find()
	if path == "" {
		return
	}
	log, err := landgate_syscall.Open(path, landgate_syscall.O_RDWR|landgate_syscall.O_APPEND|landgate_syscall.O_CLOEXEC, 0)
	var head [64]byte
	if err == nil {
		_, err = landgate_syscall.Pread(log, head[:], 0)
	}
	if err != nil {
		landgate_stop("cannot read the switch: " + err.Error())
	}
	words := landgate_strings.Fields(string(head[:]))
	landgate_site, _ = landgate_strconv.Atoi(words[0])
	landgate_arm, _ = landgate_strconv.Atoi(words[1])
	landgate_limit, _ = landgate_strconv.ParseUint(words[2], 10, 64)
	landgate_log = log
	if file, err := landgate_syscall.Open(path+".state", landgate_syscall.O_RDWR, 0); err == nil {
		memory, err := landgate_syscall.Mmap(file, 0, 16, landgate_syscall.PROT_READ|landgate_syscall.PROT_WRITE, landgate_syscall.MAP_SHARED)
		if err != nil {
			landgate_stop("cannot map the switch: " + err.Error())
		}
		landgate_state = (*[2]uint64)(landgate_unsafe.Pointer(&memory[0]))
		landgate_syscall.Close(file)
	}
}

// A test may start a program with an environment of its own making. The test's is then asked.
func landgate_find() string {
	path := landgate_os.Getenv("LANDGATE_SWITCH")
	process := landgate_strconv.Itoa(landgate_os.Getppid())
	for steps := 0; path == "" && steps < 4; steps++ {
		environment, _ := landgate_os.ReadFile("/proc/" + process + "/environ")
		status, _ := landgate_os.ReadFile("/proc/" + process + "/status")
		path = landgate_value("\x00"+string(environment), "\x00LANDGATE_SWITCH=", "\x00")
		process = landgate_value(string(status), "\nPPid:\t", "\n")
	}
	return path
}

func landgate_value(text, key, end string) string {
	_, rest, _ := landgate_strings.Cut(text, key)
	value, _, _ := landgate_strings.Cut(rest, end)
	return value
}

func landgate_stop(why string) {
	landgate_os.Stderr.WriteString("landgate: " + why + "\n")
	landgate_os.Exit(3)
}

// Whether the mutant that is on belongs to this site. A lost count does no harm, and a lock would
// slow every hot loop.
//
//go:norace
func landgate_on(site int) bool {
	landgate_once.Do(landgate_start)
	state := landgate_state
	state[1]++
	if landgate_limit != 0 && state[1] > landgate_limit {
		landgate_stop("stopped a loop that does not end")
	}
	if landgate_site != 0 && landgate_site != site {
		return false
	}
	seen, mark := &landgate_seen[site&(1<<14-1)], state[0]<<32|uint64(site)
	if *seen != mark && landgate_log != 0 {
		*seen = mark
		landgate_report(site, state[0])
	}
	return landgate_site == site
}

// What runs under a sync.Once also serves later tests, so it is reported under the label -1 too.
func landgate_report(site int, label uint64) {
	line := "s " + landgate_strconv.Itoa(site) + "\n"
	var callers [64]uintptr
	for _, caller := range callers[:landgate_runtime.Callers(3, callers[:])] {
		if label != 0 && landgate_runtime.FuncForPC(caller-1).Name() == "sync.(*Once).doSlow" {
			line += "m -1\n" + line + "m " + landgate_strconv.FormatUint(label, 10) + "\n"
			break
		}
	}
	landgate_syscall.Write(landgate_log, []byte(line))
}
