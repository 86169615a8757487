package expression

import (
	"errors"
	"math/big"
	"net/netip"

	"github.com/zclconf/go-cty/cty"
)

var errNoRoom = errors.New("the prefix has no room for that number")

func cidrSubnet(args []cty.Value) (string, error) {
	prefix, err := netip.ParsePrefix(args[0].AsString())
	if err != nil {
		return "", err
	}
	extra, accuracy := args[1].AsBigFloat().Int64()
	if accuracy != big.Exact || extra < 0 || extra > int64(prefix.Addr().BitLen()-prefix.Bits()) || args[2].AsBigFloat().Sign() < 0 {
		return "", errNoRoom
	}
	bits := prefix.Bits() + int(extra)
	address, err := nthBlock(prefix, bits, args[2])
	return netip.PrefixFrom(address, bits).String(), err
}

func cidrHost(args []cty.Value) (string, error) {
	prefix, err := netip.ParsePrefix(args[0].AsString())
	if err != nil {
		return "", err
	}
	address, err := nthBlock(prefix, prefix.Addr().BitLen(), args[1])
	return address.String(), err
}

// nthBlock returns the start of one of a prefix's blocks of a length. A negative number counts from the end.
func nthBlock(prefix netip.Prefix, bits int, number cty.Value) (netip.Addr, error) {
	n, accuracy := number.AsBigFloat().Int(nil)
	if accuracy != big.Exact {
		return netip.Addr{}, errNoRoom
	}
	count := new(big.Int).Lsh(big.NewInt(1), uint(bits-prefix.Bits()))
	if n.Sign() < 0 {
		n.Add(n, count)
	}
	if n.Sign() < 0 || n.Cmp(count) >= 0 {
		return netip.Addr{}, errNoRoom
	}
	start := prefix.Masked().Addr().AsSlice()
	n.Lsh(n, uint(prefix.Addr().BitLen()-bits)).Add(n, new(big.Int).SetBytes(start))
	address, _ := netip.AddrFromSlice(n.FillBytes(start))
	return address, nil
}
