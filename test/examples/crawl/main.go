// Crawl saves one shard of a site's numbered pages. It knows nothing of Bobbin:
//
//	bobbin run --range 0:200 -n 10 --retries 2 --file crawl --collect '*.html' --output pages \
//		-- ./crawl -site http://127.0.0.1:8000/page/ -from {start} -to {end}
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

const (
	maxPageBytes = 10 << 20
	pageTimeout  = 5 * time.Minute
)

func main() {
	site := flag.String("site", "", "the `URL` that each page's number is added to")
	from := flag.Int("from", 0, "the first page")
	to := flag.Int("to", 0, "the page to stop before")
	flag.Parse()
	for page := *from; page < *to; page++ {
		if err := save(fmt.Sprint(*site, page), fmt.Sprint(page, ".html")); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("saved pages %d to %d\n", *from, *to-1)
}

func save(url, file string) error {
	response, err := (&http.Client{Timeout: pageTimeout}).Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	page, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxPageBytes))
	if err != nil {
		return fmt.Errorf("%s: %w", url, err)
	}
	return os.WriteFile(file, page, 0o644)
}
