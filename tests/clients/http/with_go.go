package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	request := check(http.NewRequest(os.Args[1], os.Args[2], strings.NewReader(os.Args[3])))
	reply := check(http.DefaultClient.Do(request))
	fmt.Println(string(check(io.ReadAll(reply.Body))), reply.StatusCode)
}
