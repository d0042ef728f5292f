//go:build unix

package daemons

import (
	"context"
	"errors"
	"fmt"
	"os/signal"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/command"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/flagtype"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/heap"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/server"
)

func serverCommand() *cobra.Command {
	options := server.Options{MayGrow: true}
	var logs logFlags
	cmd := &cobra.Command{
		Use:   "server --data DIR",
		Short: "Run the server of a cluster",
		Long: `Run the server of a cluster.

DIR/admin.token is the administrator's token. Beyond loopback the server speaks only TLS: with
--tls-cert, or else under a CA of its own, which its tokens teach clients to trust.`,
		Example: "  bobbin server --data /var/lib/bobbin --listen 0.0.0.0:8088",
		Args:    command.Takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.DataDir == "" {
				return command.UsageError(cmd, errors.New("--data is missing: name a directory for the cluster's records"))
			}
			options.Log = logs.logger(cmd)
			if options.Join != "" && options.PeerListen == "" {
				return command.UsageError(cmd, errors.New("--join needs --peer-listen: name the HOST:PORT on which the other servers reach this one"))
			}
			if options.JoinTokenFile != "" && options.Join == "" {
				return command.UsageError(cmd, errors.New("--token-file is only for --join"))
			}
			return serve(cmd, options, func(ctx context.Context, s *server.Server) error {
				greet(cmd, s)
				if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
					options.Log.Warn("cannot tell systemd that the server is ready", "error", err)
				}
				return s.Wait(ctx)
			})
		},
	}
	addServerFlags(cmd, &options)
	logs.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.CertFile, "tls-cert", "", "serve with the certificate chain in this PEM `FILE`")
	flags.StringVar(&options.KeyFile, "tls-key", "", "the PEM `FILE` with that certificate's key")
	flags.StringSliceVar(&options.Names, "tls-name", nil, "speak TLS even on loopback, and also as this `ADDRESS`, such as one in front of NAT (repeatable)")
	flags.Var(flagtype.Memory(&options.MaxOutputMiB), "max-output", "the room for containers' output (default: a quarter of the disk, up to 100Gi)")
	flags.Var(flagtype.Memory(&options.MaxFilesMiB), "max-files", "the room for uploads and results (default: likewise)")
	flags.Var(flagtype.Duration(&options.KeepFor), "keep-for", "how long output and files are kept (default 30d)")
	flags.StringVar(&options.PeerListen, "peer-listen", "", "talk to the cluster's other servers on this `HOST:PORT`, which they must be able to dial")
	flags.StringVar(&options.Join, "join", "", "become one more server of the cluster at this `URL`")
	flags.StringVar(&options.JoinTokenFile, "token-file", "", "the `FILE` with an administrator's token, for --join")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsMutuallyExclusive("tls-cert", "tls-name")
	return cmd
}

func addServerFlags(cmd *cobra.Command, options *server.Options) {
	flags := cmd.Flags()
	flags.StringVar(&options.DataDir, "data", "", "keep records, keys and logs in this `DIR`")
	flags.StringVar(&options.Listen, "listen", server.DefaultListen, "listen on this `HOST:PORT`; port 0 picks a free one")
	flags.StringVar(&options.ConfigFile, "config", "", "apply this configuration `FILE`, if it has changed since it was last applied")
}

// serve runs a server for as long as use takes. The context that use gets ends on an interrupt.
func serve(cmd *cobra.Command, options server.Options, use func(context.Context, *server.Server) error) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), command.Endings()...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	options.Version = cmd.Root().Version
	s, err := server.Start(ctx, options)
	if err != nil {
		return err
	}
	heap.Tune() // only now, since the state loads sooner with few collections
	return errors.Join(use(ctx, s), s.Close())
}

func greet(cmd *cobra.Command, s *server.Server) {
	if s.IsOneOfSeveral {
		fmt.Fprintf(cmd.OutOrStdout(), "Bobbin is serving at %s, as the server %s. `bobbin servers` lists them all.\n", s.URL, s.ID)
		return
	}
	fmt.Fprintf(cmd.OutOrStdout(), `Bobbin is serving at %s

  Log in here:    bobbin login %[1]s --token-file %s
  Add a person:   bobbin token create --user NAME
  Add a machine:  bobbin token create --join
                  bobbin agent --data DIR --server %s --token-file FILE
`, s.URL, s.AdminTokenFile, s.PublicURL)
}
