package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker.
var version string

func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return "dev"
}

func newVersion(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  agentbox version --json",
		Args:    cobra.NoArgs,
	})
	cmd.RunE = func(*cobra.Command, []string) error {
		info := map[string]string{"version": currentVersion(), "os": runtime.GOOS, "arch": runtime.GOARCH}
		return con.printLineOrJSON(info, "agentbox "+currentVersion())
	}
	return cmd
}
