package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

// Exec is a command to run in a container.
type Exec struct {
	Namespace, Pod, Container string
	Command                   []string
	Stdin                     io.Reader
	Stdout, Stderr            io.Writer
}

// Exec runs a command until it ends or the connection drops. A drop may return
// nil, so only what the command wrote can tell that it has finished.
func (c *Client) Exec(ctx context.Context, e Exec) error {
	address := c.address(c.Pods(e.Namespace).pathTo(e.Pod)+"/exec", url.Values{
		"container": {e.Container}, "command": e.Command, "stdin": {"true"}, "stdout": {"true"}, "stderr": {"true"},
	})
	websocket, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	if err != nil {
		return err
	}
	streams := remotecommand.StreamOptions{Stdin: e.Stdin, Stdout: e.Stdout, Stderr: e.Stderr}
	err = asRefusal(websocket.StreamWithContext(ctx, streams))
	// Clusters before 1.30, and some proxies, have only the older protocol.
	if httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) || StatusOf(err) == http.StatusBadRequest {
		spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, address)
		if err != nil {
			return err
		}
		return asRefusal(spdy.StreamWithContext(ctx, streams))
	}
	return err
}

// asRefusal turns client-go's form of a refusal into an Error.
func asRefusal(err error) error {
	cause := err
	if upgrade, ok := errors.AsType[*httpstream.UpgradeFailureError](err); ok {
		cause = upgrade.Cause
	}
	if refusal, ok := errors.AsType[*apierrors.StatusError](cause); ok {
		seconds, _ := apierrors.SuggestsClientDelay(refusal)
		status := refusal.ErrStatus
		return &Error{Status: int(status.Code), Reason: string(status.Reason), Message: status.Message, retryAfter: time.Duration(max(seconds, 1)) * time.Second}
	}
	return err
}
