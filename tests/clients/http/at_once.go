// Asks for a URL with each number from 1 to 100 at its end, eight at a time.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync"
)

func main() {
	var all sync.WaitGroup
	for first := 1; first <= 8; first++ {
		all.Add(1)
		go func(number int) {
			defer all.Done()
			for ; number <= 100; number += 8 {
				reply, err := http.Get(os.Args[1] + strconv.Itoa(number))
				if err == nil {
					_, err = io.Copy(os.Stdout, reply.Body)
				}
				if err != nil {
					log.Fatal(err)
				}
			}
		}(first)
	}
	all.Wait()
}
