# The most requested paths of a web server's log.
mapfold run samples/access.log --input-format text --load samples/jobs/popular_urls.cpp \
  --map request_path --reduce count --top 3
